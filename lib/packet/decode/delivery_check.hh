// Whether the pieces of a datagram can be expected to reach its receiver all together, or not at all.
//
// If one is lost behind an inline chain, the receiver goes on waiting although the chain has seen a
// whole datagram, and would join the rest with any later piece that has the same ID. A sender can
// arrange such a loss, by a short TTL for example, but only by treating the pieces differently.
#pragma once

#include <optional>

#include "packet/decode/ip.hh"

namespace weir::packet {

class DeliveryCheck {
  public:
    /// `turn` counts the pieces that have come from the same source.
    void add(const Datagram &piece, Bytes frame, Time now, uint32_t turn);
    /// Whether the receiver will get either all of the pieces or none. `length` is that of the
    /// whole datagram's data.
    bool is_shared(uint32_t length) const { return !_differs && _total == length; }

  private:
    struct First {
        uint64_t path; ///< a digest of what decides where a piece goes
        Time time;
    };

    std::optional<First> _first;
    uint32_t _last_turn = 0;
    uint64_t _total = 0; ///< above the datagram's length if pieces overlap
    bool _differs = false;
};

} // namespace weir::packet
