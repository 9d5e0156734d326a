// Recognises the second copy that a mirror port makes of a packet.
#pragma once

#include <array>
#include <vector>

#include "decode/decoder.hh"

namespace weir::live {

/// A copy has the same innermost IP datagram, but for what a router changes, and comes soon after.
/// Each packet excuses a fixed number of copies, so a sender's own repeat is kept even if it is
/// just as alike and as quick.
class Duplicates {
  public:
    Duplicates(Time window, uint32_t copies);

    /// Remembers the frame, unless it is a copy.
    bool is_copy(const Frame &frame);

  private:
    struct Original {
        uint64_t digest = 0;
        Time time = 0;
        uint32_t copies = 0; ///< that may still come
    };

    Bytes datagram_of(const Frame &frame) const;

    Time _window;
    uint32_t _copies;
    Decoder _decoder{{}};
    std::vector<std::array<Original, 4>> _sets;
};

} // namespace weir::live
