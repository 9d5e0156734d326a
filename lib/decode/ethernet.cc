// Ethernet, 802.2 LLC, and the tags that switches insert.
#include "decode/layers.hh"
#include "weir/packet.hh"

namespace weir {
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
}

} // namespace weir
