// A NAT's addresses and ports.
#pragma once

#include "apps/middlebox/value_set.hh"
#include "apps/middlebox/wire.hh"

namespace weir::apps::middlebox {

enum Side : uint8_t { inside, outside };

struct PortRange {
    uint16_t first = 0;
    uint16_t last = 0;

    uint32_t size() const { return last - first + 1; }
};

struct NatOptions {
    Networks inside;
    uint32_t gateway = 0;        ///< the NAT's own address on the inside
    uint32_t public_address = 0; ///< the NAT's own address on the outside
    PortRange ports;

    bool is_inside(uint32_t address) const { return inside.contains(view(bytes_of(address))); }
};

/// These throw `std::invalid_argument`.
uint32_t parse_ipv4_host(std::string_view text);
NatOptions parse_nat_options(std::string_view networks, std::string_view gateway,
                             std::string_view public_address, std::string_view ports);

} // namespace weir::apps::middlebox
