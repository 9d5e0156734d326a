#include "io/snort/outer_headers.hh"

#include <net/ethernet.h>
#include <netinet/tcp.h>

#include "packet/decode/checksum.hh"

namespace weir::io::snort {
namespace {

constexpr size_t ipv4_size = 20;
constexpr size_t ipv6_size = 40;
constexpr size_t tcp_size = 20;
constexpr size_t udp_size = 8;
constexpr size_t tcp_flags_at = 13;

bool is_vlan(uint16_t type) {
    return type == ETHERTYPE_VLAN || type == 0x88a8;
}

/// Not "this network", loopback, multicast, reserved or broadcast.
bool is_ordinary_ipv4(Bytes address) {
    return address[0] != 0 && address[0] != 127 && address[0] < 224;
}

/// Not unspecified, loopback, IPv4-mapped or multicast.
bool is_ordinary_ipv6(Bytes address) {
    return address[0] != 0 && address[0] != 0xff;
}

bool has_ordinary_flags(Bytes tcp) {
    // Snort takes a SYN with one of these numbers for the Shaft or Naptha attack tool.
    constexpr uint32_t shaft = 674'711'609;
    constexpr uint32_t naptha = 6'060'842;
    switch (tcp[tcp_flags_at] & (TH_FIN | TH_SYN | TH_RST | TH_PUSH | TH_ACK | TH_URG)) {
    case TH_SYN:
        return tcp.be32(4) != shaft && tcp.be32(4) != naptha;
    case TH_SYN | TH_ACK:
    case TH_ACK:
    case TH_ACK | TH_PUSH:
    case TH_ACK | TH_FIN:
    case TH_ACK | TH_FIN | TH_PUSH:
    case TH_RST:
    case TH_RST | TH_ACK:
    case TH_RST | TH_ACK | TH_PUSH:
        return true;
    default:
        return false;
    }
}

/// Snort calls every other kind obsolete or experimental.
bool is_ordinary_option(Bytes option) {
    switch (option[0]) {
    case TCPOPT_MAXSEG:
        return option.size == TCPOLEN_MAXSEG;
    case TCPOPT_WINDOW:
        return option.size == TCPOLEN_WINDOW && option[2] <= TCP_MAX_WINSHIFT;
    case TCPOPT_SACK_PERMITTED:
        return option.size == TCPOLEN_SACK_PERMITTED;
    case TCPOPT_SACK:
        return option.size > 2 && option.size % 8 == 2;
    case TCPOPT_TIMESTAMP:
        return option.size == TCPOLEN_TIMESTAMP;
    default:
        return false;
    }
}

bool has_ordinary_options(Bytes options) {
    while (!options.empty() && options[0] != TCPOPT_EOL) {
        size_t size = 1;
        if (options[0] != TCPOPT_NOP) {
            size = options.size < 2 ? 0 : options[1];
            if (size < 2 || size > options.size || !is_ordinary_option(options.first(size)))
                return false;
        }
        options = options.after(size);
    }
    return true;
}

bool is_regular_tcp(Bytes tcp) {
    if (tcp.size < tcp_size)
        return false;
    const size_t header_size = (tcp[12] >> 4) * 4;
    return header_size >= tcp_size && header_size <= tcp.size && has_ordinary_flags(tcp) &&
           has_ordinary_options(tcp.first(header_size).after(tcp_size));
}

/// Every port on which Snort or the engine opens a tunnel. A test keeps it in step with the engine.
bool is_tunnel_port(uint16_t port) {
    static constexpr uint16_t ports[] = {1701, 2123, 2152, 3386,  3544,  4341, 4754,
                                         4789, 4790, 5000, 5072,  5247,  5555, 6081,
                                         6635, 7932, 8472, 30030, 37008, 48879};
    return std::binary_search(std::begin(ports), std::end(ports), port);
}

/// Snort can be told to look for Teredo on every port.
bool looks_like_teredo(Bytes payload) {
    constexpr uint16_t origin = 0;
    constexpr uint16_t authentication = 1;
    if (payload.size >= 4 && payload.be16(0) == authentication)
        payload = payload.after(13 + payload[2] + payload[3]);
    if (payload.size >= 2 && payload.be16(0) == origin)
        payload = payload.after(8);
    const auto is_teredo = [](uint32_t prefix) {
        return prefix == 0x2001'0000 || prefix == 0xfe80'0000;
    };
    return payload.size >= ipv6_size && payload[0] >> 4 == 6 &&
           (is_teredo(payload.be32(8)) || is_teredo(payload.be32(24)));
}

bool is_regular_udp(Bytes udp) {
    constexpr size_t largest_payload = 4000;
    return udp.size >= udp_size && udp.size <= udp_size + largest_payload &&
           udp.be16(4) == udp.size && !is_tunnel_port(udp.be16(0)) &&
           !is_tunnel_port(udp.be16(2)) && !looks_like_teredo(udp.after(udp_size));
}

} // namespace

OuterHeaders::OuterHeaders(const Framing &framing, Bytes frame) {
    uint16_t type = framing.ether_type;
    Bytes rest = frame.after(framing.header_size);
    for (; is_vlan(type) && rest.size >= 4; rest = rest.after(4))
        type = rest.be16(2);
    if (type == ETHERTYPE_IP && rest.size >= ipv4_size)
        read_ipv4(rest);
    else if (type == ETHERTYPE_IPV6 && rest.size >= ipv6_size)
        read_ipv6(rest);
}

void OuterHeaders::read_ipv4(Bytes ip) {
    constexpr uint8_t without_options = 0x45;
    constexpr uint16_t dont_fragment = 0x4000;
    _ipv4_header = ip.first(ipv4_size);
    _source = ip.after(12).first(4);
    _destination = ip.after(16).first(4);
    _protocol = ip[9];
    if (ip[0] == without_options && ip.be16(2) <= ip.size && (ip.be16(6) & ~dont_fragment) == 0 &&
        ip[8] != 0 && is_ordinary_ipv4(_source) && is_ordinary_ipv4(_destination))
        read_transport(ip.first(ip.be16(2)).after(ipv4_size));
}

void OuterHeaders::read_ipv6(Bytes ip) {
    _source = ip.after(8).first(16);
    _destination = ip.after(24).first(16);
    _protocol = ip[6];
    if (ip[0] >> 4 == 6 && ip[7] != 0 && ipv6_size + ip.be16(4) <= ip.size &&
        is_ordinary_ipv6(_source) && is_ordinary_ipv6(_destination))
        read_transport(ip.after(ipv6_size).first(ip.be16(4)));
}

void OuterHeaders::read_transport(Bytes segment) {
    const bool well_formed = _protocol == protocol::tcp
                                 ? is_regular_tcp(segment)
                                 : _protocol == protocol::udp && is_regular_udp(segment) &&
                                       (segment.be16(6) != 0 || !_ipv4_header.empty());
    if (well_formed && segment.be16(0) != 0 && segment.be16(2) != 0 &&
        _source.text() != _destination.text())
        _transport = segment;
}

uint32_t OuterHeaders::address_hash() const {
    return hash_of_pair(_source, _destination);
}

bool OuterHeaders::is_routine() const {
    return is_regular() && (_protocol == protocol::udp ||
                            (_transport[tcp_flags_at] & (TH_SYN | TH_FIN | TH_RST)) == 0);
}

bool OuterHeaders::opens_connection() const {
    return is_regular() && is_tcp() && (_transport[tcp_flags_at] & (TH_SYN | TH_ACK)) == TH_SYN;
}

bool OuterHeaders::passes_all_checks() const {
    if (!is_regular() || _ipv4_header.empty() || internet_checksum(_ipv4_header) != 0)
        return false;
    if (_protocol == protocol::udp && _transport.be16(6) == 0)
        return true;
    return InternetChecksum()
               .add_pseudo_header(_source, _destination, _protocol, _transport.size)
               .add(_transport)
               .value() == 0;
}

uint32_t hash_of_pair(Bytes one, Bytes other) {
    // A sum does not depend on the order of the two addresses, or on the zeros that pad IPv4.
    uint64_t sum = 0;
    for (size_t at = 0; at < one.size; at += 4)
        sum += uint64_t{one.be32(at)} + other.be32(at);
    return sum * 0x9e37'79b9'7f4a'7c15 >> 32;
}

} // namespace weir::io::snort
