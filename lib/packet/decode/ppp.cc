// PPP, PPPoE and Cisco's HDLC.
#include "packet/decode/layers.hh"
#include "weir/packet.hh"

namespace weir::packet {
namespace {

/// Peers may agree to leave out the address and control bytes, and a protocol's leading zero.
Next ppp(Cursor &cursor) {
    if (cursor.bytes.size >= 2 && cursor.bytes.be16(0) == 0xff03)
        cursor.take(2);
    const bool compressed = !cursor.bytes.empty() && (cursor.bytes[0] & 1);
    const Bytes protocol = cursor.take(compressed ? 1 : 2);
    if (protocol.empty())
        return Next::cut();
    return Next::ppp(compressed ? protocol[0] : protocol.be16(0));
}

Next pppoe(Cursor &cursor) {
    const Bytes header = cursor.take(6);
    if (header.empty())
        return Next::cut();
    // Some senders count Ethernet's padding into the IP length, and only this length is right.
    cursor.end_at(header.be16(4));
    const bool session_data = header[1] == 0;
    return session_data ? ppp(cursor) : Next::not_ip();
}

Next cisco_hdlc(Cursor &cursor) {
    const Bytes header = cursor.take(4);
    return header.empty() ? Next::cut() : Next::ether(header.be16(2));
}

/// Captures of serial lines hold either framing; Cisco's has one of two addresses.
Next serial_line(Cursor &cursor) {
    const bool cisco = !cursor.bytes.empty() && (cursor.bytes[0] & 0x7f) == 0x0f;
    return cisco ? cisco_hdlc(cursor) : ppp(cursor);
}

} // namespace

void add_ppp_layers(LayerTable &table) {
    table.add(Space::link, link_type::ppp, serial_line);
    table.add(Space::link, 50, serial_line);
    table.add(Space::link, 51, pppoe);
    table.add(Space::link, 204, prefix<1, link_type::ppp>); // behind a byte for the direction
    table.add(Space::link, 104, cisco_hdlc);
    table.add(Space::ether_type, ether_type::pppoe, pppoe);
    table.add(Space::ether_type, ether_type::ppp, ppp);
    table.add(Space::ppp, 0x0021, same_as<ether_type::ipv4>);
    table.add(Space::ppp, 0x0057, same_as<ether_type::ipv6>);
}

} // namespace weir::packet
