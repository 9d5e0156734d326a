// Recognises the second copy that a mirror port makes of a packet.
#pragma once

#include <array>
#include <vector>

#include "packet/decode/decoder.hh"

namespace weir::io::live {

/// A copy arrives soon after its original and has the same innermost IP datagram, apart from the
/// fields that a router changes. At most a fixed number of copies is recognised for each packet.
///
/// A sender's own retransmission can look like a copy if its datagrams have no IP ID. But a mirror
/// port copies nearly every packet between two addresses, and a sender repeats few. So such a
/// packet counts as a copy only if most earlier packets between those addresses had copies too.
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
