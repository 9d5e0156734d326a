// Decides when a segment changes to a lower rendition, and to which.
#pragma once

#include <optional>
#include <vector>

#include "proxy/hls/playlist.hh"
#include "proxy/hls/splice.hh"

namespace weir::proxy::hls {

/// How the delivery of a segment stands. Sizes are in bytes, and rates in bytes per second.
struct Progress {
    /// The part of the segment that can no longer be taken back.
    uint64_t sent = 0;
    /// The part of that which the client has not acknowledged yet.
    uint64_t unacknowledged = 0;
    /// How much may leave before the next decision.
    uint64_t portion = 0;
    /// It must not be 0.
    uint64_t rate = 1;
    /// The time since the request.
    Time elapsed = 0;
    /// How long the segment plays.
    Time duration = 0;
    /// How long the player can go on without this segment.
    Time buffered = 0;
};

struct Switch {
    /// The first frame of the segment that may change.
    size_t frame;
    /// An index into the lower renditions.
    size_t rendition;
    CutKind kind;
};

/// Whether the rest of a segment of this size would use up more than 70% of the player's buffer.
/// A segment that arrives in half of the time that it plays for is never late.
bool is_late(const Progress &progress, uint64_t size);

/// The switch to make now, if any. Each is put off until the last moment, since the link may recover.
/// `bandwidth` is that of the segment's rendition, and `lower` goes from the lowest up.
std::optional<Switch> plan_switch(const Segment &segment, const Progress &progress,
                                  uint64_t bandwidth, const std::vector<Rendition> &lower,
                                  bool may_drop_frames);

} // namespace weir::proxy::hls
