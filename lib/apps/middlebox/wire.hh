// The headers that a middlebox reads and writes for itself.
#pragma once

#include <optional>
#include <vector>

#include "packet/decode/ip.hh"
#include "packet/decode/layer.hh"
#include "weir/packet.hh"

namespace weir::apps::middlebox {

using Buffer = std::vector<uint8_t>;
using Mac = std::array<uint8_t, 6>;

constexpr size_t ethernet_size = 14;
constexpr uint16_t arp_type = 0x0806;
constexpr size_t icmp_size = 8;

/// Where fields lie in an IPv4 header.
namespace ipv4_at {
constexpr size_t length = 2, fragment = 6, ttl = 8, checksum = 10, source = 12, destination = 16;
} // namespace ipv4_at

template <typename Container>
Bytes view(const Container &bytes) {
    return {bytes.data(), bytes.size()};
}
inline void append(Buffer &to, Bytes bytes) {
    to.insert(to.end(), bytes.begin(), bytes.end());
}
inline void put16(uint8_t *to, uint32_t value) {
    to[0] = value >> 8;
    to[1] = value;
}
inline void put32(uint8_t *to, uint32_t value) {
    put16(to, value >> 16);
    put16(to + 2, value);
}
inline std::array<uint8_t, 4> bytes_of(uint32_t number) {
    std::array<uint8_t, 4> bytes{};
    put32(bytes.data(), number);
    return bytes;
}

inline Mac destination_mac(Bytes frame) {
    return frame.load<Mac>(0);
}
inline Mac source_mac(Bytes frame) {
    return frame.load<Mac>(sizeof(Mac));
}
inline bool is_group(const Mac &mac) {
    return (mac[0] & 1) != 0;
}
/// The address in 48 bits, which threads can share as one atomic.
inline uint64_t number_of(const Mac &mac) {
    uint64_t number = 0;
    std::memcpy(&number, mac.data(), mac.size());
    return number;
}

/// An Ethernet header with its VLAN tags.
struct Link {
    size_t size = 0;
    uint16_t type = 0; ///< 0 if the frame is cut short, or has more than three tags
    Tags tags;

    /// 4 or 6, or 0 if what follows is not IP.
    uint8_t ip_version() const {
        return type == ether_type::ipv4 ? 4 : type == ether_type::ipv6 ? 6 : 0;
    }
};
Link read_link(Bytes frame);

/// The addresses in the fixed header, whatever a source route says.
inline Bytes source_in(Bytes ip) {
    return ip[0] >> 4 == 4 ? ip.after(ipv4_at::source).first(4) : ip.after(8).first(16);
}
inline Bytes destination_in(Bytes ip) {
    return ip[0] >> 4 == 4 ? ip.after(ipv4_at::destination).first(4) : ip.after(24).first(16);
}

/// In the word at `ipv4_at::fragment`.
constexpr uint16_t dont_fragment = 0x4000, more_fragments = 0x2000, fragment_offset_mask = 0x1fff;

/// Whether a source route or a home address hides one of the packet's real ends.
bool is_source_routed(const Packet &packet);
/// Whether both addresses name one host each.
bool is_unicast(const Packet &packet);
/// Whether it is an ICMP message that quotes another packet. Redirects are not.
bool is_icmp_error(const Packet &packet);

/// The start of the packet that an ICMP error is about.
struct Quote {
    Datagram datagram; ///< with at least eight bytes of its transport header
    uint16_t source_port = 0;
    uint16_t destination_port = 0; ///< both as in a `FlowKey`
};
/// Nothing if the quote is too short, or the error does not go to the quoted packet's sender.
std::optional<Quote> read_quote(const Packet &error);

/// Writes the checksum of the IPv4 header at `header`.
void seal_ipv4(uint8_t *header);

} // namespace weir::apps::middlebox
