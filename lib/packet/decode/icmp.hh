// Which ICMP messages belong together.
#pragma once

#include <cstdint>
#include <optional>

#include "weir/namespaces.hh"

namespace weir::packet {

/// The type that answers, or is answered by, this one. The pairs are those of Community ID.
inline std::optional<uint8_t> icmp_counterpart(uint8_t version, uint8_t type) {
    struct Pair {
        uint8_t version, request, reply;
    };
    static constexpr Pair pairs[] = {
        {4, 8, 0},     // echo
        {4, 10, 9},    // router solicitation
        {4, 13, 14},   // timestamp
        {4, 15, 16},   // information
        {4, 17, 18},   // address mask
        {6, 128, 129}, // echo
        {6, 130, 131}, // multicast listeners
        {6, 133, 134}, // router solicitation
        {6, 135, 136}, // neighbour solicitation
        {6, 139, 140}, // node information
        {6, 144, 145}, // home agent discovery
    };
    for (const Pair &pair : pairs)
        if (pair.version == version && (type == pair.request || type == pair.reply))
            return type == pair.request ? pair.reply : pair.request;
    return std::nullopt;
}

} // namespace weir::packet
