// Recognises Teredo between peers and relays, which use any port.
#pragma once

#include "packet/decode/ip.hh"

namespace weir::packet {

/// Whether either end of an IPv6 header is in 2001:0::/32.
inline bool has_teredo_address(Bytes header) {
    constexpr uint32_t prefix = 0x2001'0000;
    return header.be32(8) == prefix || header.be32(24) == prefix;
}

/// Whether a UDP payload of `length` bytes on the wire is exactly one Teredo datagram. The test
/// that nearly all fail comes first.
inline bool is_bare_teredo(Bytes payload, uint32_t length) {
    return payload.size >= ipv6_header_size && has_teredo_address(payload) &&
           payload[0] >> 4 == 6 && stated_ip_length(payload) == length;
}

} // namespace weir::packet
