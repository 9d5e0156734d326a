// Replaces the end of a segment's video with that of another rendition.
#pragma once

#include <optional>

#include "proxy/hls/segment.hh"

namespace weir::proxy::hls {

enum class CutKind : uint8_t {
    /// The segment's own frames go on until the other rendition has a key frame.
    at_key_frame,
    /// They end after one more frame. The picture stands still until the other rendition's next key
    /// frame, or else until the next segment.
    at_once,
};

/// Returns `segment` with the video of `lower` in place of its own, from a cut at or after the frame
/// numbered `from`. The bytes before that frame stay as they are.
///
/// So do the audio, the tables and the clock references, and the video's continuity counter ends
/// where it did. The result therefore fits between the same neighbours as `segment`, and nothing
/// needs to be remembered for the next one.
///
/// Returns nothing if the two do not cover the same time, if there is no such cut, or if the result
/// would not pass `parse_segment`.
std::optional<Segment> splice(const Segment &segment, size_t from, const Segment &lower,
                              CutKind kind);

} // namespace weir::proxy::hls
