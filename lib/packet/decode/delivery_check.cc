#include "packet/decode/delivery_check.hh"

#include <functional>
#include <xxhash.h>

#include "packet/decode/checksum.hh"
#include "packet/decode/transport.hh"
#include "weir/packet.hh"

namespace weir::packet {
namespace {

/// The longest time between a datagram's pieces that every receiver is sure to wait for.
constexpr Time max_spread = 2 * second;
/// Linux starts a datagram afresh after this many other pieces from its source (ipfrag_max_dist).
constexpr uint32_t max_distance = 64;

/// A host discards a first IPv6 piece that lacks part of the transport header (RFC 8200). Behind
/// further extension headers, that header is taken to be missing.
bool lacks_transport_header(const Datagram &piece) {
    constexpr uint16_t offset_bits = 0xfff8;
    if ((piece.bytes.be16(ipv6_header_size + 2) & offset_bits) != 0)
        return false;
    switch (piece.protocol) {
    case protocol::tcp:
        return piece.body().size < tcp_header_size;
    case 0:  // hop-by-hop options
    case 43: // routing
    case 44: // fragment
    case 51: // authentication
    case 60: // destination options
        return true;
    default:
        return piece.body().size < udp_header_size;
    }
}

/// Whether nothing in the piece itself gives a router or a host a reason to discard it.
bool is_plain(const Datagram &piece) {
    constexpr uint32_t fragment_header_size = 8, least_ipv6_mtu = 1280, ethernet_mtu = 1500;
    constexpr uint8_t dont_fragment = 0x40;
    if (piece.bytes.size != piece.stated_length || piece.body().empty())
        return false;
    if (piece.version == 6)
        return piece.header_size == ipv6_header_size + fragment_header_size &&
               piece.length <= least_ipv6_mtu && !lacks_transport_header(piece);
    return piece.header_size == ipv4_header_size && piece.length <= ethernet_mtu &&
           (piece.bytes[6] & dont_fragment) == 0 &&
           internet_checksum(piece.bytes.first(ipv4_header_size)) == 0;
}

/// Covers the headers in front of IP, the traffic class and the TTL.
uint64_t path_of(const Datagram &piece, Bytes frame) {
    const uint8_t ttl = piece.bytes[piece.version == 4 ? 8 : 7];
    return XXH3_64bits_withSeed(frame.data, piece.bytes.data - frame.data,
                                piece.bytes.be16(0) << 8 | ttl);
}

} // namespace

void DeliveryCheck::add(const Datagram &piece, Bytes frame, Time now, uint32_t turn) {
    _total += piece.body_length();
    const bool is_nested =
        std::less()(piece.bytes.data, frame.begin()) || !std::less()(piece.bytes.data, frame.end());
    _differs = _differs || is_nested || !is_plain(piece);
    if (_differs)
        return;
    const uint64_t path = path_of(piece, frame);
    if (!_first)
        _first = {path, now};
    else
        _differs = path != _first->path || now - _first->time > max_spread ||
                   turn - _last_turn > max_distance;
    _last_turn = turn;
}

} // namespace weir::packet
