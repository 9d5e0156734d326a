// MPLS. A label stack does not say what it carries, so the payload has to show it.
#include "packet/decode/ip.hh"
#include "packet/decode/layers.hh"

namespace weir::packet {
namespace {

bool skip_labels(Cursor &cursor) {
    for (;;) {
        const Bytes label = cursor.take(4);
        if (label.empty())
            return false;
        if (label[2] & 1) // bottom of stack
            return true;
    }
}

/// Whether an IP header is next whose datagram leaves at most `slack` bytes of the frame over.
bool ip_fills(const Cursor &cursor, uint32_t slack) {
    const uint32_t stated = stated_ip_length(cursor.bytes);
    return stated != 0 && stated <= cursor.length && cursor.length - stated <= slack;
}

bool looks_like_ethernet(Bytes bytes) {
    constexpr std::array known = {ether_type::ipv4,
                                  ether_type::ipv6,
                                  ether_type::vlan,
                                  ether_type::provider_vlan,
                                  ether_type::old_provider_vlan,
                                  ether_type::mpls,
                                  ether_type::pppoe,
                                  uint16_t{0x0806}}; // ARP
    return bytes.size >= ethernet_header_size &&
           std::find(known.begin(), known.end(), bytes.be16(ether_type_at)) != known.end();
}

/// An Ethernet pseudowire. Its optional control word starts with four zero bits, but so do many
/// MAC addresses; hardly any start with four zero bytes, as most control words do.
bool enter_pseudowire(Cursor &cursor) {
    if (looks_like_ethernet(cursor.bytes) && cursor.bytes.be32(0) != 0)
        return true;
    return !cursor.bytes.empty() && cursor.bytes[0] >> 4 == 0 && cursor.skip(4);
}

Next mpls(Cursor &cursor) {
    constexpr uint32_t most_padding = 46;
    if (!skip_labels(cursor))
        return Next::cut();
    if (!ip_fills(cursor, most_padding) && enter_pseudowire(cursor))
        return Next::ether(ether_type::bridged);
    return raw_ip(cursor);
}

/// Any bytes look like MPLS labels, and a UDP port is weak evidence. So an IP payload is accepted
/// only if its stated length fills the datagram exactly.
Next mpls_in_udp(Cursor &cursor) {
    if (!skip_labels(cursor))
        return Next::cut();
    if (ip_fills(cursor, 0))
        return raw_ip(cursor);
    return enter_pseudowire(cursor) ? Next::ether(ether_type::bridged) : Next::not_ip();
}

} // namespace

void add_mpls_layers(LayerTable &table) {
    table.add(Space::ether_type, ether_type::mpls, mpls);
    table.add(Space::ether_type, 0x8848, mpls); // multicast
    table.add(Space::ppp, 0x0281, mpls);
    table.add(Space::ppp, 0x0283, mpls); // multicast
    table.add(Space::ip_protocol, 137, mpls);
    table.add(Space::udp_port, 6635, mpls_in_udp);
}

} // namespace weir::packet
