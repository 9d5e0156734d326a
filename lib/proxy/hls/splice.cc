#include "proxy/hls/splice.hh"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

namespace weir::proxy::hls {
namespace {

/// Encoders round timestamps differently, so those within a millisecond count as equal.
constexpr Ticks tolerance = ticks_per_second / 1000;

/// A frame of the result, and when it is to be decoded there.
struct PlacedFrame {
    const Frame *frame;
    Ticks dts;
};

Ticks last_pts(const Segment &segment) {
    return std::max_element(segment.frames.begin(), segment.frames.end(),
                            [](const Frame &a, const Frame &b) { return a.pts < b.pts; })
        ->pts;
}

/// A rendition with B-frames decodes each frame earlier than one without. This is how much earlier
/// the frames of `lower` must be decoded to keep step with those of `segment`.
Ticks decoding_shift(const Segment &segment, const Segment &lower) {
    return std::max<Ticks>(0, lower.frames.front().dts - segment.frames.front().dts);
}

bool are_aligned(const Segment &segment, const Segment &lower) {
    const Frame &first = segment.frames.front();
    const Ticks ends_earlier = last_pts(segment) - last_pts(lower);
    return segment.video_pid == lower.video_pid &&
           std::abs(lower.frames.front().pts - first.pts) <= tolerance &&
           lower.frames.front().dts >= first.dts - tolerance &&
           lower.frames.back().dts - decoding_shift(segment, lower) <=
               segment.frames.back().dts + tolerance &&
           ends_earlier >= -tolerance && ends_earlier + tolerance < lower.frame_interval();
}

/// The frames that take the place of those from `from` on. It is empty if there is no cut.
std::vector<PlacedFrame> choose_frames(const Segment &segment, size_t from, const Segment &lower,
                                       CutKind kind) {
    const std::vector<Frame> &own = segment.frames;
    const Ticks shift = decoding_shift(segment, lower);
    const size_t min_kept = kind == CutKind::at_once ? from + 1 : from;
    size_t kept = 0;
    // Look for the first key frame that comes after all the frames that must be kept.
    auto key = lower.frames.begin();
    for (; key != lower.frames.end(); ++key) {
        if (!key->is_key)
            continue;
        while (kept < own.size() && own[kept].pts < key->pts - tolerance &&
               own[kept].dts < key->dts - shift)
            ++kept;
        if (kept >= min_kept)
            break;
    }
    if (kind == CutKind::at_once)
        kept = min_kept;
    else if (key == lower.frames.end())
        return {};

    std::vector<PlacedFrame> chosen;
    for (size_t at = from; at < kept; ++at)
        chosen.push_back({&own[at], own[at].dts});
    for (; key != lower.frames.end(); ++key)
        chosen.push_back({&*key, key->dts - shift});
    return chosen;
}

void append_timestamp(std::string &out, unsigned prefix, Ticks time) {
    time &= timestamp_mask;
    for (const Ticks byte : {prefix << 4 | (time >> 29 & 0xE) | 1, time >> 22, time >> 14 | 1,
                             time >> 7, time << 1 | 1})
        out += static_cast<char>(byte);
}

/// The PES packet states no length, which is allowed for video.
std::string pes_packet(const PlacedFrame &placed) {
    const bool has_dts = placed.dts != placed.frame->pts;
    std::string pes("\0\0\1\xE0\0\0\x80", 7);
    pes += has_dts ? "\xC0\x0A" : "\x80\x05";
    append_timestamp(pes, has_dts ? 3 : 2, placed.frame->pts);
    if (has_dts)
        append_timestamp(pes, 1, placed.dts);
    return pes + placed.frame->data;
}

/// Writes the packets of the video. Their continuity counters are set afterwards.
class VideoWriter {
  public:
    VideoWriter(std::string &out, unsigned pid) : _out(out), _pid(pid) {}

    /// Has the next packet carry the clock reference and the discontinuity flag of this one.
    void take_clock(const TsPacket &original) {
        _pcr = original.pcr();
        _flags = original.flags() & (TsPacket::pcr_flag | TsPacket::discontinuity_flag);
    }
    /// Writes those in a packet of their own, if no frame has taken them.
    void flush_clock() {
        if (std::string_view nothing; _flags != 0)
            write_packet(nothing, false);
    }
    void write_frame(const PlacedFrame &placed) {
        if (placed.frame->is_key)
            _flags |= TsPacket::random_access_flag;
        write(pes_packet(placed), true);
    }
    void write(std::string_view payload, bool starts_unit) {
        while (!payload.empty())
            write_packet(payload, std::exchange(starts_unit, false));
    }

    /// The packets with a payload so far.
    size_t count = 0;

  private:
    void write_packet(std::string_view &payload, bool starts_unit) {
        const size_t fields_size = _flags != 0 ? 2 + _pcr.size() : 0;
        const size_t taken = std::min(payload.size(), TsPacket::max_payload - fields_size);
        const size_t adaptation_size = TsPacket::max_payload - taken;
        _out += static_cast<char>(TsPacket::sync_byte);
        _out += static_cast<char>((starts_unit ? TsPacket::unit_start_bit : 0) | _pid >> 8);
        _out += static_cast<char>(_pid);
        _out += static_cast<char>((adaptation_size != 0 ? TsPacket::adaptation_bit : 0) |
                                  (taken != 0 ? TsPacket::payload_bit : 0));
        if (adaptation_size >= 1)
            _out += static_cast<char>(adaptation_size - 1);
        if (adaptation_size >= 2) {
            _out += static_cast<char>(_flags);
            _out.append(_pcr).append(adaptation_size - 2 - _pcr.size(), '\xFF');
        }
        _out += payload.substr(0, taken);
        payload.remove_prefix(taken);
        count += taken != 0;
        _flags = 0;
        _pcr = {};
    }

    std::string &_out;
    unsigned _pid;
    uint8_t _flags = 0;
    std::string_view _pcr;
};

/// Numbers the video's packets from `offset` on. The first one with a payload gets `counter`.
void set_counters(std::string &stream, size_t offset, unsigned pid, unsigned counter) {
    --counter;
    for (; offset < stream.size(); offset += TsPacket::size)
        if (const TsPacket packet(stream, offset); packet.pid() == pid) {
            counter += packet.has_payload();
            char &field = stream[offset + 3];
            field = static_cast<char>(field | (counter & TsPacket::counter_bits));
        }
}

} // namespace

std::optional<Segment> splice(const Segment &segment, size_t from, const Segment &lower,
                              CutKind kind) {
    const std::vector<Frame> &own = segment.frames;
    if (from >= own.size() || !are_aligned(segment, lower))
        return std::nullopt;
    const std::vector<PlacedFrame> chosen = choose_frames(segment, from, lower, kind);
    if (chosen.empty())
        return std::nullopt;

    size_t replaced_packets = 0;
    for (size_t at = from; at < own.size(); ++at)
        replaced_packets += own[at].packets;
    const size_t start = own[from].offset;
    std::string out = segment.bytes.substr(0, start);
    VideoWriter video(out, segment.video_pid);
    auto next = chosen.begin();
    // Each new frame goes where the segment had its own frame of the same time.
    const auto write_frames_until = [&](Ticks dts) {
        while (next != chosen.end() && next->dts <= dts + tolerance) {
            video.write_frame(*next);
            if (++next != chosen.end())
                continue;
            // H.264 allows zeros after a picture. They fill as many packets as bring the counter to
            // the value that the next segment expects.
            const size_t missing = (replaced_packets - video.count) & TsPacket::counter_bits;
            video.write(std::string(missing * TsPacket::max_payload, '\0'), false);
        }
    };
    for (size_t offset = start, frame = from; offset < segment.bytes.size();
         offset += TsPacket::size) {
        const TsPacket packet(segment.bytes, offset);
        if (packet.pid() != segment.video_pid) {
            out += packet.bytes();
            continue;
        }
        video.take_clock(packet);
        if (offset == segment.offset_of(frame))
            write_frames_until(own[frame++].dts);
        video.flush_clock();
    }
    set_counters(out, start, segment.video_pid, TsPacket(segment.bytes, start).counter());
    return parse_segment(std::move(out));
}

} // namespace weir::proxy::hls
