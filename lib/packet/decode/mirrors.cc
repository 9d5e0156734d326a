// The UDP wrappers in which routers and access points send copies of packets to an analyser.
#include "packet/decode/ip.hh"
#include "packet/decode/layers.hh"
#include "weir/packet.hh"

namespace weir::packet {
namespace {

/// Each tag has a length, except for padding and for the one that ends the list.
bool skip_tzsp_tags(Cursor &cursor) {
    constexpr uint8_t padding = 0, end = 1;
    for (;;) {
        const Bytes tag = cursor.take(1);
        if (tag.empty() || tag[0] == end)
            return !tag.empty();
        if (tag[0] == padding)
            continue;
        const Bytes size = cursor.take(1);
        if (size.empty() || !cursor.skip(size[0]))
            return false;
    }
}

/// The TaZmen Sniffer Protocol, which MikroTik's routers use.
Next tzsp(Cursor &cursor) {
    constexpr uint8_t version = 1, received = 0, to_transmit = 1;
    const Bytes header = cursor.take(4);
    if (header.empty())
        return Next::cut();
    if (header[0] != version || (header[1] != received && header[1] != to_transmit))
        return Next::not_ip();
    if (!skip_tzsp_tags(cursor))
        return Next::cut();
    switch (header.be16(2)) {
    case 1:
        return Next::link(link_type::ethernet);
    case 4:
        return Next::link(link_type::ppp);
    case 7:
        return Next::link(link_type::raw_ip);
    case 18:
        return Next::link(link_type::wifi);
    case 119:
        return Next::link(link_type::prism);
    case 126:
        return Next::link(link_type::radiotap);
    case 127:
        return Next::link(link_type::avs);
    default:
        return Next::not_ip();
    }
}

/// Juniper's packet mirroring: two identifiers, then IP or PPP.
Next juniper_mirror(Cursor &cursor) {
    if (!cursor.skip(8) || cursor.bytes.size < 2)
        return Next::cut();
    if (cursor.bytes.be16(0) == 0xff03)
        return Next::ether(ether_type::ppp);
    return stated_ip_length(cursor.bytes) == cursor.length ? raw_ip(cursor) : Next::not_ip();
}

/// OmniPeek's format, which Cisco's access points send in sniffer mode. The newer header has a
/// magic number and a length. The older one has only the lengths of the frame.
Next peek_remote(Cursor &cursor) {
    constexpr uint32_t magic = 0x00ffabcd;
    constexpr size_t old_size = 20;
    if (cursor.bytes.size < old_size)
        return Next::cut();
    const size_t size = cursor.bytes.be32(0) == magic ? cursor.bytes.be32(5) : old_size;
    return cursor.skip(size) ? Next::link(link_type::wifi) : Next::cut();
}

/// Aruba's access points send a pcap record, or else OmniPeek's format.
Next aruba_mirror(Cursor &cursor) {
    constexpr size_t record_header = 16;
    if (cursor.bytes.size < record_header)
        return Next::cut();
    const bool is_record = cursor.bytes.be32(8) == cursor.length - record_header;
    return is_record ? prefix<record_header, link_type::wifi>(cursor) : peek_remote(cursor);
}

} // namespace

void add_mirror_layers(LayerTable &table) {
    table.add(Space::udp_port, 37008, tzsp);
    table.add(Space::udp_port, 30030, juniper_mirror);
    table.add(Space::udp_port, 5000, peek_remote);
    table.add(Space::udp_port, 5555, aruba_mirror);
    table.add(Space::udp_port, 7932, prefix<12, link_type::ethernet>); // HP's ProCurve switches
}

} // namespace weir::packet
