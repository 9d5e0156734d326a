// Tunnels that sit directly on IP: IP-in-IP, GRE, and ERSPAN over GRE.
#include "packet/decode/ip.hh"
#include "packet/decode/layers.hh"

namespace weir::packet {
namespace {

constexpr uint8_t gre_protocol = 47;
constexpr uint16_t erspan_1_or_2 = 0x88be;
constexpr uint16_t erspan_session_mask = 0x03ff;

namespace gre_flag {
constexpr uint16_t checksum = 0x8000;
constexpr uint16_t routing = 0x4000;
constexpr uint16_t key = 0x2000;
constexpr uint16_t sequence = 0x1000;
constexpr uint16_t acknowledgment = 0x0080; // version 1 only
constexpr uint16_t version = 0x0007;
} // namespace gre_flag

/// RFC 1701's source route: entries up to an empty one.
bool skip_route(Cursor &cursor) {
    for (;;) {
        const Bytes entry = cursor.take(4);
        if (entry.empty() || !cursor.skip(entry[3]))
            return false;
        if (entry[3] == 0)
            return true;
    }
}

/// A keep-alive carries its own reply, an empty GRE packet, for the peer to send back.
bool is_keep_alive(Bytes inner) {
    return inner.size >= ipv4_header_size + 4 && inner[0] == 0x45 && inner[9] == gre_protocol &&
           (inner.be16(6) & ipv4_fragment_bits) == 0 && inner.be16(ipv4_header_size + 2) == 0;
}

Next gre(Cursor &cursor) {
    const Bytes header = cursor.take(4);
    if (header.empty())
        return Next::cut();
    const uint16_t flags = header.be16(0);
    const uint16_t type = header.be16(2);
    const unsigned version = flags & gre_flag::version;
    if (version > 1)
        return Next::not_ip();

    if ((flags & (gre_flag::checksum | gre_flag::routing)) && !cursor.skip(4))
        return Next::cut();
    if (flags & gre_flag::key) {
        const Bytes key = cursor.take(4);
        if (key.empty())
            return Next::cut();
        // Version 1 (PPTP) keeps a length in the upper half, and the call ID in the lower.
        cursor.tags.tunnel = version == 1 ? key.be16(2) : key.be32(0);
    }
    if ((flags & gre_flag::sequence) && !cursor.skip(4))
        return Next::cut();
    if (version == 1 && (flags & gre_flag::acknowledgment) && !cursor.skip(4))
        return Next::cut();
    if ((flags & gre_flag::routing) && !skip_route(cursor))
        return Next::cut();

    if (type == erspan_1_or_2 && !(flags & gre_flag::sequence)) // type I has no header
        return Next::ether(ether_type::bridged);
    if (type == ether_type::ipv4 && is_keep_alive(cursor.bytes))
        return Next::not_ip();
    return Next::ether(type);
}

// The VLAN field of an ERSPAN header is left out of the tags: it names the port that was
// mirrored, and so differs between the directions of a routed flow.

Next erspan_3(Cursor &cursor) {
    constexpr unsigned ethernet_frame = 0;
    constexpr unsigned ip_frame = 2;
    const Bytes header = cursor.take(12);
    if (header.empty())
        return Next::cut();
    const bool has_subheader = header[11] & 1;
    if (has_subheader && !cursor.skip(8))
        return Next::cut();
    cursor.tags.tunnel = header.be16(2) & erspan_session_mask;
    switch (header[10] >> 2 & 0x1f) {
    case ethernet_frame:
        return Next::ether(ether_type::bridged);
    case ip_frame:
        return raw_ip(cursor);
    default:
        return Next::not_ip();
    }
}

Next erspan_2(Cursor &cursor) {
    if (!cursor.bytes.empty() && cursor.bytes[0] >> 4 == 2) // type III under type II's number
        return erspan_3(cursor);
    const Bytes header = cursor.take(8);
    if (header.empty())
        return Next::cut();
    cursor.tags.tunnel = header.be16(2) & erspan_session_mask;
    return Next::ether(ether_type::bridged);
}

/// What a router redirects to a web cache. Version 2 puts four bytes in front of the datagram.
Next wccp(Cursor &cursor) {
    const bool is_bare = stated_ip_length(cursor.bytes) == cursor.length;
    return is_bare || cursor.skip(4) ? raw_ip(cursor) : Next::cut();
}

Next etherip(Cursor &cursor) {
    const Bytes header = cursor.take(2);
    if (header.empty())
        return Next::cut();
    return header[0] >> 4 == 3 ? Next::ether(ether_type::bridged) : Next::not_ip();
}

} // namespace

void add_ip_tunnel_layers(LayerTable &table) {
    table.add(Space::ip_protocol, gre_protocol, gre);
    table.add(Space::ip_protocol, 4, same_as<ether_type::ipv4>);
    table.add(Space::ip_protocol, 41, same_as<ether_type::ipv6>);
    table.add(Space::ip_protocol, 143, same_as<ether_type::bridged>);
    table.add(Space::udp_port, 4754, gre);
    table.add(Space::ether_type, erspan_1_or_2, erspan_2);
    table.add(Space::ether_type, 0x22eb, erspan_3);
    table.add(Space::ether_type, 0x883e, wccp);
    table.add(Space::ether_type, 0x6400, same_as<ether_type::bridged>); // MikroTik's EoIP
    table.add(Space::ip_protocol, 97, etherip);
    table.add(Space::ip_protocol, 145, same_as<ether_type::nsh>);
}

} // namespace weir::packet
