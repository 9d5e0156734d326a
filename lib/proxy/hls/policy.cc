#include "proxy/hls/policy.hh"

#include <algorithm>

namespace weir::proxy::hls {
namespace {

/// A switch begins this many seconds before it is due, so that the server has time to answer.
constexpr double lead_seconds = 0.25;
/// Frames are dropped only if that spares the viewer a wait this many times as long as they play.
constexpr double min_gain_from_dropping = 1.5;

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
    return std::max(in_seconds(progress.buffered) / 2,
                    in_seconds(progress.duration / 2 - progress.elapsed));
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
    const size_t key =
        std::find_if(unsent, frames.end(), [](const Frame &frame) { return frame.is_key; }) -
        frames.begin();
    const auto rate = static_cast<double>(progress.rate);
    const auto before_key = static_cast<double>(segment.offset_of(key));
    const auto seconds_with = [&](const Rendition &rendition) {
        const double share =
            static_cast<double>(rendition.bandwidth) / static_cast<double>(bandwidth);
        const double rest = static_cast<double>(segment.bytes.size()) - before_key;
        return seconds_to_deliver(progress, before_key + rest * share);
    };

    const auto reach = static_cast<double>(progress.sent + 2 * progress.portion);
    if (key < frames.size() && before_key <= reach + rate * lead_seconds) {
        size_t choice = lower.size() - 1;
        while (choice > 0 && seconds_with(lower[choice]) > allowed_seconds(progress))
            --choice;
        return Switch{key, choice, CutKind::at_key_frame};
    }
    if (!may_drop_frames || next + 1 >= key)
        return std::nullopt;

    // The next key frame is far off. Dropping the frames before it freezes the picture, so that is
    // done only when the player is about to run dry and would stand still for longer.
    size_t dropped_packets = 0;
    for (size_t at = next + 1; at < key; ++at)
        dropped_packets += frames[at].packets;
    const double saved = static_cast<double>(dropped_packets * TsPacket::size) / rate;
    const double frozen = static_cast<double>(key - next - 1) *
                          static_cast<double>(segment.frame_interval()) / ticks_per_second;
    const double stall = seconds_with(lower.front()) - in_seconds(progress.buffered);
    if (stall - saved < -lead_seconds || std::min(stall, saved) < min_gain_from_dropping * frozen)
        return std::nullopt;
    return Switch{next, 0, CutKind::at_once};
}

} // namespace weir::proxy::hls
