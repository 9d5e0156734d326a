#include "proxy/hls/segment.hh"

#include <utility>

#include "base/ascii.hh"

namespace weir::proxy::hls {
namespace {

constexpr std::string_view start_code("\0\0\1", 3);

/// Past the end of the bytes, these two read zeros.
unsigned byte_at(std::string_view bytes, size_t offset) {
    return offset < bytes.size() ? static_cast<uint8_t>(bytes[offset]) : 0;
}
unsigned word_at(std::string_view bytes, size_t offset) {
    return byte_at(bytes, offset) << 8 | byte_at(bytes, offset + 1);
}

/// What lies between the header and the checksum of the table in a packet. It is empty if the table
/// is of another kind, or does not end in this packet.
std::string_view table_in(const TsPacket &packet, unsigned table_id) {
    constexpr size_t header_size = 8;
    constexpr size_t checksum_size = 4;
    std::string_view table = packet.payload();
    ascii::take(table, 1 + byte_at(table, 0));
    const size_t size = 3 + (word_at(table, 1) & 0xFFF);
    if (!packet.starts_unit() || byte_at(table, 0) != table_id || size > table.size() ||
        size < header_size + checksum_size)
        return {};
    return table.substr(header_size, size - header_size - checksum_size);
}

/// Reads the program association table, and returns the PID of its only program's map.
std::optional<unsigned> map_pid_in(const TsPacket &packet) {
    std::optional<unsigned> pid;
    for (std::string_view rest = table_in(packet, 0); rest.size() >= 4; rest.remove_prefix(4))
        if (word_at(rest, 0) != 0 && std::exchange(pid, word_at(rest, 2) & 0x1FFF))
            return std::nullopt;
    return pid;
}

/// Reads a program map table, and returns the PID of its only H.264 stream.
std::optional<unsigned> video_pid_in(const TsPacket &packet) {
    constexpr unsigned h264_type = 0x1B;
    std::optional<unsigned> pid;
    std::string_view rest = table_in(packet, 2);
    ascii::take(rest, 4 + (word_at(rest, 2) & 0xFFF));
    for (; rest.size() >= 5; ascii::take(rest, 5 + (word_at(rest, 3) & 0xFFF)))
        if (byte_at(rest, 0) == h264_type && std::exchange(pid, word_at(rest, 1) & 0x1FFF))
            return std::nullopt;
    return pid;
}

Ticks timestamp_at(std::string_view bytes, size_t offset) {
    return Ticks{byte_at(bytes, offset) >> 1 & 7} << 30 |
           Ticks{word_at(bytes, offset + 1) >> 1} << 15 | word_at(bytes, offset + 3) >> 1;
}

bool is_key_frame(std::string_view data) {
    enum : uint8_t { slice = 1, idr_slice = 5, sequence_parameters = 7, picture_parameters = 8 };
    bool has_sequence_parameters = false;
    bool has_picture_parameters = false;
    for (size_t at = data.find(start_code); at != std::string_view::npos;
         at = data.find(start_code, at + start_code.size())) {
        const unsigned type = byte_at(data, at + start_code.size()) & 0x1F;
        has_sequence_parameters |= type == sequence_parameters;
        has_picture_parameters |= type == picture_parameters;
        if (type >= slice && type <= idr_slice)
            return type == idr_slice && has_sequence_parameters && has_picture_parameters;
    }
    return false;
}

/// Takes the PES header off a frame's data, and reads it. Returns false if it is malformed.
bool read_pes_header(Frame &frame) {
    constexpr size_t fixed_size = 9;
    const std::string_view pes = frame.data;
    const size_t length = word_at(pes, 4);
    const bool is_plain_video = (byte_at(pes, 3) & 0xF0) == 0xE0 && byte_at(pes, 6) >> 4 == 8;
    const bool has_pts = (byte_at(pes, 7) & 0x80) != 0;
    const bool has_dts = (byte_at(pes, 7) & 0x40) != 0;
    const size_t header_size = fixed_size + byte_at(pes, 8);
    if (pes.substr(0, 3) != start_code || !is_plain_video || !has_pts ||
        header_size < fixed_size + (has_dts ? 10 : 5) || header_size >= pes.size() ||
        (length != 0 && length + 6 != pes.size()))
        return false;
    frame.pts = timestamp_at(pes, fixed_size);
    frame.dts = has_dts ? timestamp_at(pes, fixed_size + 5) : frame.pts;
    frame.data.erase(0, header_size);
    frame.is_key = is_key_frame(frame.data);
    // A PES packet that begins in the middle of a picture is no place for a cut.
    return std::string_view(frame.data).substr(0, 4).find(start_code) != std::string_view::npos;
}

/// Collects the payloads of the video's packets. Returns false if any packet is broken or missing.
bool collect_frames(Segment &segment) {
    std::optional<unsigned> map_pid;
    std::optional<unsigned> video_pid;
    unsigned counter = 0;
    std::vector<Frame> &frames = segment.frames;
    for (size_t offset = 0; offset < segment.bytes.size(); offset += TsPacket::size) {
        const TsPacket packet(segment.bytes, offset);
        if (!packet.is_valid())
            return false;
        if (packet.pid() == 0) {
            map_pid = map_pid_in(packet);
        } else if (packet.pid() == map_pid) {
            const auto pid = video_pid_in(packet);
            if (!pid || (video_pid && pid != video_pid) || pid == map_pid || pid == 0U)
                return false;
            video_pid = pid;
        } else if (!video_pid) {
            // Only tables, which have the lowest PIDs, may come before the program's map.
            if (packet.pid() >= 0x20 && packet.has_payload() && packet.pid() != 0x1FFF)
                return false;
        } else if (packet.pid() == video_pid) {
            if (!frames.empty() && (packet.flags() & TsPacket::discontinuity_flag) != 0)
                return false;
            if (!packet.has_payload())
                continue;
            const bool follows = packet.counter() == ((counter + 1) & TsPacket::counter_bits);
            if (frames.empty() ? !packet.starts_unit() : !follows || frames.size() > max_frames)
                return false;
            counter = packet.counter();
            if (packet.starts_unit())
                frames.emplace_back().offset = offset;
            frames.back().data += packet.payload();
            ++frames.back().packets;
        }
    }
    segment.video_pid = video_pid.value_or(0);
    return frames.size() >= 2 && frames.size() <= max_frames;
}

} // namespace

std::optional<Segment> parse_segment(std::string bytes) {
    constexpr Ticks max_step = 10 * ticks_per_second;
    Segment segment;
    segment.bytes = std::move(bytes);
    if (!collect_frames(segment))
        return std::nullopt;
    const Frame *previous = nullptr;
    for (Frame &frame : segment.frames) {
        if (!read_pes_header(frame))
            return std::nullopt;
        const Ticks delay = (frame.pts - frame.dts) & timestamp_mask;
        const Ticks step = previous ? (frame.dts - previous->dts) & timestamp_mask : 1;
        if (delay > max_step || step > max_step || step == 0)
            return std::nullopt;
        if (previous)
            frame.dts = previous->dts + step;
        frame.pts = frame.dts + delay;
        previous = &frame;
    }
    if (!segment.frames.front().is_key)
        return std::nullopt;
    return segment;
}

} // namespace weir::proxy::hls
