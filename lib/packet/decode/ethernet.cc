// Ethernet, 802.2 LLC, and the tags that switches insert.
#include "packet/decode/layers.hh"
#include "weir/packet.hh"

namespace weir::packet {
namespace {

/// A header that ends in a type. Up to 1500, the type is an 802.3 length, and LLC follows.
template <size_t Size>
Next typed_header(Cursor &cursor) {
    const Bytes header = cursor.take(Size);
    if (header.empty())
        return Next::cut();
    const uint16_t type = header.be16(Size - 2);
    if (type > 1500)
        return Next::ether(type);
    cursor.end_at(type);
    return Next::ether(ether_type::llc);
}

/// The tags seen so far belong to the network that carries this frame, not to the frame.
Next ethernet(Cursor &cursor) {
    cursor.tags.vlan = {};
    return typed_header<ethernet_header_size>(cursor);
}

Next vlan(Cursor &cursor) {
    if (cursor.bytes.size < 2)
        return Next::cut();
    auto &ids = cursor.tags.vlan;
    // ID 0 only carries a priority, and so leaves the slot free.
    if (auto *slot = std::find(ids.begin(), ids.end(), 0); slot != ids.end())
        *slot = cursor.bytes.be16(0) & vlan_id_mask;
    return typed_header<vlan_tag_size>(cursor);
}

Next llc_snap(Cursor &cursor) {
    if (cursor.bytes.size >= 2 && cursor.bytes.be16(0) != 0xaaaa)
        return Next::not_ip();
    const Bytes header = cursor.take(8);
    if (header.empty())
        return Next::cut();
    // Unnumbered information, under one of the two OUIs that use EtherTypes (RFC 1042, 802.1H).
    const uint32_t control_and_oui = header.be32(2);
    if (control_and_oui != 0x03'000000 && control_and_oui != 0x03'0000f8)
        return Next::not_ip();
    return Next::ether(header.be16(6));
}

/// 802.1ah, "MAC in MAC".
Next provider_backbone(Cursor &cursor) {
    const Bytes tag = cursor.take(4);
    if (tag.empty())
        return Next::cut();
    cursor.tags.tunnel = tag.be32(0) & 0xffffff;
    return Next::ether(ether_type::bridged);
}

Next fabric_path(Cursor &cursor) {
    return cursor.skip(2) ? Next::ether(ether_type::bridged) : Next::cut();
}

/// 802.1AE. Without encryption the frame follows in the clear, and the check value is a trailer.
Next macsec(Cursor &cursor) {
    constexpr uint8_t has_channel = 0x20, encrypted = 0x08;
    if (cursor.bytes.empty())
        return Next::cut();
    const uint8_t flags = cursor.bytes[0];
    if (flags & encrypted)
        return Next::not_ip();
    return flags & has_channel ? typed_header<16>(cursor) : typed_header<8>(cursor);
}

/// The timestamp that Arista's switches insert, of 64 or of 48 bits.
Next arista_timestamp(Cursor &cursor) {
    constexpr uint16_t timestamp = 1;
    const Bytes header = cursor.take(4);
    if (header.empty())
        return Next::cut();
    if (header.be16(0) != timestamp)
        return Next::not_ip();
    const bool is_short = header[3] >> 4 == 2;
    return is_short ? typed_header<8>(cursor) : typed_header<10>(cursor);
}

Next trill(Cursor &cursor) {
    const Bytes header = cursor.take(6);
    if (header.empty())
        return Next::cut();
    const size_t options = (header.be16(0) >> 6 & 0x1f) * size_t{4};
    return cursor.skip(options) ? Next::ether(ether_type::bridged) : Next::cut();
}

/// The Network Service Header (RFC 8300). Its service path does not identify a virtual network, so
/// it is not used as a tunnel ID.
Next nsh(Cursor &cursor) {
    constexpr size_t least_size = 8;
    if (cursor.bytes.size < least_size)
        return Next::cut();
    const size_t size = (cursor.bytes[1] & 0x3f) * size_t{4};
    const uint8_t next_protocol = cursor.bytes[3];
    if (size < least_size)
        return Next::not_ip();
    return cursor.skip(size) ? overlay_protocol(next_protocol) : Next::cut();
}

Next fddi(Cursor &cursor) {
    return cursor.skip(13) ? Next::ether(ether_type::llc) : Next::cut();
}

} // namespace

void add_ethernet_layers(LayerTable &table) {
    table.add(Space::link, link_type::ethernet, ethernet);
    table.add(Space::link, 10, fddi);
    table.add(Space::ether_type, ether_type::vlan, vlan);
    table.add(Space::ether_type, ether_type::bridged, ethernet);
    table.add(Space::ether_type, ether_type::provider_vlan, vlan);
    table.add(Space::ether_type, ether_type::old_provider_vlan, vlan);
    table.add(Space::ether_type, ether_type::llc, llc_snap);
    table.add(Space::ether_type, 0x88e7, provider_backbone);
    table.add(Space::ether_type, 0x8903, fabric_path);
    table.add(Space::ether_type, 0x8926, typed_header<6>); // VN-Tag
    table.add(Space::ether_type, 0x893f, typed_header<8>); // 802.1BR E-Tag
    table.add(Space::ether_type, 0x8909, typed_header<8>); // Cisco MetaData, with a security group
    table.add(Space::ether_type, 0x8988, typed_header<8>); // Cisco's timestamp tag, TTAG
    table.add(Space::ether_type, 0x892f, typed_header<6>); // HSR
    table.add(Space::ether_type, 0xf1c1, typed_header<6>); // 802.1CB R-Tag
    table.add(Space::ether_type, 0xdada, typed_header<8>); // Marvell's EDSA switch tag
    table.add(Space::ether_type, 0x9200, vlan);
    table.add(Space::ether_type, 0x8870, llc_snap); // in a jumbo frame, which has no 802.3 length
    table.add(Space::ether_type, 0x88e5, macsec);
    table.add(Space::ether_type, 0xd28b, arista_timestamp);
    table.add(Space::ether_type, 0x22f3, trill);
    table.add(Space::ether_type, ether_type::nsh, nsh);
    // Frames between Linux and a switch chip, which puts its tag in front of or behind the addresses.
    table.add(Space::link, 281, typed_header<ethernet_header_size + 4>); // Broadcom
    table.add(Space::link, 282, prefix<4, link_type::ethernet>);         // Broadcom, in front
    table.add(Space::link, 284, typed_header<ethernet_header_size + 4>); // Marvell DSA
    table.add(Space::link, 285, typed_header<ethernet_header_size + 8>); // Marvell EDSA
    for (const uint16_t atm : {100, 106}) // RFC 1483, and Linux's classical IP
        table.add(Space::link, atm, llc_snap);
}

} // namespace weir::packet
