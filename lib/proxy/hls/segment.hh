// Finds the video frames in a segment, which is an MPEG transport stream.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/hls/packet.hh"

namespace weir::proxy::hls {

/// A segment with more frames is not read.
constexpr size_t max_frames = 8192;

/// One PES packet of the video.
struct Frame {
    /// Where its first packet is in the segment, and how many packets it has.
    size_t offset = 0;
    size_t packets = 0;
    /// Its H.264 bytes.
    std::string data;
    /// When it is shown, and when it is decoded. They do not wrap around within a segment.
    Ticks pts = 0;
    Ticks dts = 0;
    /// It is an IDR picture with its parameter sets, so a decoder needs nothing from before it.
    bool is_key = false;
};

struct Segment {
    std::string bytes;
    unsigned video_pid = 0;
    /// In the order of decoding. There are at least two, and the first is a key frame.
    std::vector<Frame> frames;

    /// The mean time from one frame to the next.
    Ticks frame_interval() const {
        return (frames.back().dts - frames.front().dts) / static_cast<Ticks>(frames.size() - 1);
    }
    /// Where a frame begins. For the number of frames, it is the end of the segment.
    size_t offset_of(size_t frame) const {
        return frame < frames.size() ? frames[frame].offset : bytes.size();
    }
};

/// Nothing, unless the bytes are one program with one unbroken, unencrypted H.264 stream.
std::optional<Segment> parse_segment(std::string bytes);

} // namespace weir::proxy::hls
