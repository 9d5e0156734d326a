// Extra checks for the nDPI dissectors that name a protocol on too little evidence.
#pragma once

#include <array>
#include <cstdint>

#include "weir/flow.hh"

struct ndpi_flow_struct;

namespace weir::proto {

/// Some dissectors name a flow after a few bytes that many protocols share: that of MQTT takes any
/// message whose second byte is its length, as LDAP's is. Each of them is kept away from a flow
/// unless the flow uses the protocol's usual port, or until it shows a distinctive message.
/// One of these belongs to each flow.
class NameEvidence {
  public:
    /// Call it before nDPI reads these bytes, which are one message.
    void add_message(const Flow &flow, Direction direction, Bytes bytes, ndpi_flow_struct &state);

  private:
    static constexpr size_t head_size = 12;

    uint32_t _admitted = 0;                                 ///< a bit for each of those dissectors
    std::array<std::array<uint8_t, head_size>, 2> _heads{}; ///< of each end's previous message
};

} // namespace weir::proto
