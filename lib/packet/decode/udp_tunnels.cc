// Tunnels over UDP. Any program may use their ports, so each checks the bits that never vary.
#include "packet/decode/ip.hh"
#include "packet/decode/layers.hh"
#include "packet/decode/teredo.hh"

namespace weir::packet {
namespace {

/// The eight bytes that VXLAN, VXLAN-GPE and Geneve start with; all keep the VNI in one place.
Bytes take_overlay_header(Cursor &cursor) {
    const Bytes header = cursor.take(8);
    if (!header.empty())
        cursor.tags.tunnel = header.be32(4) >> 8;
    return header;
}

Next vxlan(Cursor &cursor) {
    const Bytes header = take_overlay_header(cursor);
    if (header.empty())
        return Next::cut();
    const bool has_vni = header[0] & 0x08;
    return has_vni ? Next::ether(ether_type::bridged) : Next::not_ip();
}

Next vxlan_gpe(Cursor &cursor) {
    const Bytes header = take_overlay_header(cursor);
    if (header.empty())
        return Next::cut();
    if ((header[0] & 0xf8) != 0x08 || header.be16(1) != 0) // version 0, a VNI, reserved bits
        return Next::not_ip();
    const bool names_protocol = header[0] & 0x04;
    return names_protocol ? overlay_protocol(header[3]) : Next::ether(ether_type::bridged);
}

Next lisp(Cursor &cursor) {
    constexpr uint8_t has_instance = 0x08;
    const Bytes header = cursor.take(8);
    if (header.empty())
        return Next::cut();
    if (header[0] & has_instance)
        cursor.tags.tunnel = header.be32(4) >> 8;
    return stated_ip_length(cursor.bytes) == cursor.length ? raw_ip(cursor) : Next::not_ip();
}

Next geneve(Cursor &cursor) {
    const Bytes header = take_overlay_header(cursor);
    if (header.empty())
        return Next::cut();
    if (header[0] >> 6 != 0) // version
        return Next::not_ip();
    const size_t options = (header[0] & 0x3f) * 4;
    return cursor.skip(options) ? Next::ether(header.be16(2)) : Next::cut();
}

/// Each extension starts with its length in words, and ends with the type of the next.
bool skip_gtp_extensions(Cursor &cursor, uint8_t type) {
    while (type != 0) {
        const Bytes extension = cursor.take(cursor.bytes.empty() ? 0 : cursor.bytes[0] * 4);
        if (extension.empty())
            return false;
        type = extension[extension.size - 1];
    }
    return true;
}

Next gtp_u(Cursor &cursor) {
    constexpr uint8_t user_data = 255;
    const Bytes header = cursor.take(8);
    if (header.empty())
        return Next::cut();
    if (header[0] >> 4 != 3 || header[1] != user_data) // version 1, and not GTP'
        return Next::not_ip();
    cursor.tags.tunnel = header.be32(4);

    const uint32_t body = cursor.length;
    if (header[0] & 0x07) { // any of three flags brings all three fields
        const Bytes fields = cursor.take(4);
        const bool extended = header[0] & 0x04;
        if (fields.empty() || (extended && !skip_gtp_extensions(cursor, fields[3])))
            return Next::cut();
    }
    // The stated length must match either the UDP payload or, if that was padded or cut, the inner
    // IP datagram.
    const uint32_t stated = header.be16(2);
    if (stated != body && stated != body - cursor.length + stated_ip_length(cursor.bytes))
        return Next::not_ip();
    return raw_ip(cursor);
}

/// Version 3 does not say on the wire how long its cookie and its sublayer are, so the Ethernet
/// frame behind them has to show where it starts.
Next l2tp_session(Cursor &cursor) {
    constexpr size_t most_words = 3;
    const Bytes session = cursor.take(4);
    if (session.empty())
        return Next::cut();
    if (session.be32(0) == 0) // a control message
        return Next::not_ip();
    cursor.tags.tunnel = session.be32(0);
    for (size_t words = 0; words <= most_words; ++words) {
        Bytes rest = cursor.bytes.after(4 * words + ether_type_at);
        while (rest.size >= 2 && ether_type::is_vlan_tag(rest.be16(0)))
            rest = rest.after(vlan_tag_size);
        const bool is_ip =
            stated_ip_length(rest.after(2)) != 0 && Next::ether(rest.be16(0)).is_ip();
        if (is_ip && cursor.skip(4 * words))
            return Next::ether(ether_type::bridged);
    }
    return Next::not_ip();
}

Next l2tp(Cursor &cursor) {
    constexpr uint16_t has_length = 0x4000;
    constexpr uint16_t has_sequence = 0x0800;
    constexpr uint16_t has_offset = 0x0200;
    constexpr uint16_t priority = 0x0100;
    if (cursor.bytes.size < 2)
        return Next::cut();
    const uint16_t flags = cursor.bytes.be16(0);
    if (flags == 3) // data, version 3
        return cursor.skip(4) ? l2tp_session(cursor) : Next::cut();
    if ((flags & ~(has_length | has_sequence | has_offset | priority)) != 2) // data, version 2
        return Next::not_ip();

    const size_t session_at = flags & has_length ? 4 : 2;
    const size_t size =
        session_at + 4 + (flags & has_sequence ? 4 : 0) + (flags & has_offset ? 2 : 0);
    const Bytes header = cursor.take(size);
    if (header.empty() || ((flags & has_offset) && !cursor.skip(header.be16(size - 2))))
        return Next::cut();
    cursor.tags.tunnel = header.be32(session_at);
    return Next::ether(ether_type::ppp);
}

Next ayiya(Cursor &cursor) {
    constexpr uint8_t forward = 1;
    const Bytes header = cursor.take(8);
    if (header.empty())
        return Next::cut();
    if ((header[2] & 0x0f) != forward || (header[3] != 4 && header[3] != 41))
        return Next::not_ip();
    const size_t identity = size_t{1} << (header[0] >> 4);
    const size_t signature = (header[1] >> 4) * 4;
    if (!cursor.skip(identity + signature))
        return Next::cut();
    return Next::ether(header[3] == 4 ? ether_type::ipv4 : ether_type::ipv6);
}

/// On a server's port, indications may come before the datagram and trailers behind it.
Next teredo(Cursor &cursor) {
    constexpr uint16_t origin = 0;
    constexpr uint16_t authentication = 1;
    const Bytes &rest = cursor.bytes;
    if (rest.size >= 4 && rest.be16(0) == authentication && !cursor.skip(13 + rest[2] + rest[3]))
        return Next::cut();
    if (rest.size >= 2 && rest.be16(0) == origin && !cursor.skip(8))
        return Next::cut();
    if (rest.size < ipv6_header_size)
        return Next::cut();
    const bool plausible = stated_ip_length(rest) == cursor.length || has_teredo_address(rest);
    return plausible ? Next::ether(ether_type::ipv6) : Next::not_ip();
}

} // namespace

void add_udp_tunnel_layers(LayerTable &table) {
    table.add(Space::udp_port, 4789, vxlan);
    table.add(Space::udp_port, 2152, gtp_u);
    table.add(Space::udp_port, 6081, geneve);
    table.add(Space::udp_port, 8472, vxlan); // Linux's default, older than the standard
    table.add(Space::udp_port, 4790, vxlan_gpe);
    table.add(Space::udp_port, 1701, l2tp);
    table.add(Space::udp_port, 3544, teredo);
    table.add(Space::udp_port, 5072, ayiya);
    table.add(Space::udp_port, 48879, vxlan); // inside Cisco's ACI fabrics
    table.add(Space::udp_port, 4341, lisp);
    table.add(Space::ip_protocol, 115, l2tp_session);
}

} // namespace weir::packet
