#include "proxy/hls/policy.hh"

#include <algorithm>

namespace weir::proxy::hls {
namespace {

/// A segment may use up this share of the player's buffer. The rest is for a further fall in the rate.
constexpr double buffer_share = 0.7;
/// A switch begins this many seconds before it is due, so that the server has time to answer.
constexpr double lead_seconds = 0.25;
/// Frames are dropped only if that spares the viewer a wait this many times as long as they play.
constexpr double min_gain_from_dropping = 1.5;
/// With more in its buffer, a player may well outlast a dip in the rate.
constexpr Time max_buffer_for_dropping = 2 * second;

double in_seconds(Time time) {
    return static_cast<double>(time) / second;
}

/// When the client will have the segment, if it ends up with this size.
double seconds_to_deliver(const Progress &progress, double size) {
    return (size - static_cast<double>(progress.sent) +
            static_cast<double>(progress.unacknowledged)) /
           static_cast<double>(progress.rate);
}

double allowed_seconds(const Progress &progress) {
    return std::max(in_seconds(progress.buffered) * buffer_share,
                    in_seconds(progress.duration / 2 - progress.elapsed));
}

/// The first key frame at or after `frame`, or else the number of frames.
size_t key_frame_from(const Segment &segment, size_t frame) {
    while (frame < segment.frames.size() && !segment.frames[frame].is_key)
        ++frame;
    return std::min(frame, segment.frames.size());
}

} // namespace

bool is_late(const Progress &progress, uint64_t size) {
    return seconds_to_deliver(progress, static_cast<double>(size)) >
           std::max(allowed_seconds(progress), lead_seconds);
}

std::optional<Switch> plan_switch(const Segment &segment, const Progress &progress,
                                  uint64_t bandwidth, const std::vector<Rendition> &lower,
                                  bool may_drop_frames) {
    const std::vector<Frame> &frames = segment.frames;
    const auto unsent = std::partition_point(frames.begin(), frames.end(), [&](const Frame &frame) {
        return frame.offset < progress.sent;
    });
    if (unsent == frames.end() || lower.empty() || !is_late(progress, segment.bytes.size()))
        return std::nullopt;
    const size_t next = unsent - frames.begin();
    const size_t key = key_frame_from(segment, next);
    const auto rate = static_cast<double>(progress.rate);
    const auto before_key = static_cast<double>(segment.offset_of(key));
    // A choice holds only up to the key frame after this one, where it can be lowered again.
    const auto chosen_end =
        static_cast<double>(segment.offset_of(key_frame_from(segment, key + 1)));
    const auto seconds_with = [&](uint64_t chosen) {
        const double rest = static_cast<double>(segment.bytes.size()) - chosen_end;
        const double scaled = (chosen_end - before_key) * static_cast<double>(chosen) +
                              rest * static_cast<double>(lower.front().bandwidth);
        return seconds_to_deliver(progress, before_key + scaled / static_cast<double>(bandwidth));
    };

    const auto reach = static_cast<double>(progress.sent + 2 * progress.portion);
    if (key < frames.size() && before_key <= reach + rate * lead_seconds) {
        if (seconds_with(bandwidth) <= allowed_seconds(progress))
            return std::nullopt;
        size_t choice = lower.size() - 1;
        while (choice > 0 && seconds_with(lower[choice].bandwidth) > allowed_seconds(progress))
            --choice;
        return Switch{key, choice, CutKind::at_key_frame};
    }
    if (!may_drop_frames || next + 1 >= key || progress.buffered > max_buffer_for_dropping)
        return std::nullopt;

    // The next key frame is far off. Dropping the frames before it freezes the picture, so that is
    // done only when the player is about to run dry and would stand still for longer.
    size_t dropped_packets = 0;
    for (size_t at = next + 1; at < key; ++at)
        dropped_packets += frames[at].packets;
    const double saved = static_cast<double>(dropped_packets * TsPacket::size) / rate;
    const double frozen = static_cast<double>(key - next - 1) *
                          static_cast<double>(segment.frame_interval()) / ticks_per_second;
    const double stall = seconds_with(lower.front().bandwidth) - in_seconds(progress.buffered);
    if (stall - saved < -lead_seconds || std::min(stall, saved) < min_gain_from_dropping * frozen)
        return std::nullopt;
    return Switch{next, 0, CutKind::at_once};
}

} // namespace weir::proxy::hls
