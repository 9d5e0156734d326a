// Recognises the second copy that a mirror port makes of a packet.
#pragma once

#include <array>
#include <vector>

#include "packet/decode/decoder.hh"

namespace weir::io::live {

/// A copy has the same innermost IP datagram, but for what a router changes, and comes soon after.
/// Each packet excuses a fixed number of copies.
///
/// A sender's own repeat can look just the same if its datagrams have no IP ID. But a mirror port
/// copies nearly every packet from one address to another, and a sender repeats few. So such a
/// packet is a copy only where most earlier ones had copies too.
class Duplicates {
  public:
    Duplicates(Time window, uint32_t copies);

    /// Remembers the frame, unless it is a copy.
    bool is_copy(const Frame &frame);

  private:
    struct Original {
        uint64_t digest = 0;
        Time time = 0;
        uint32_t copies = 0;  ///< that may still come
        uint32_t earlier = 0; ///< its path's `originals` when it came
        uint8_t hop_limit = 0;
    };
    /// Recent packets from one address to another.
    struct Path {
        uint64_t digest = 0;
        uint32_t originals = 0;
        uint32_t repeated = 0; ///< how many of them were seen again
    };

    Bytes datagram_of(const Frame &frame) const;
    Path &path_of(Bytes ip);

    Time _window;
    uint32_t _copies;
    Decoder _decoder{{}};
    std::vector<std::array<Original, 4>> _sets;
    std::vector<Path> _paths;
};

} // namespace weir::io::live
