// Unencrypted 802.11 data frames, and the radio headers in front of them.
#include "decode/layers.hh"

namespace weir {
namespace {

constexpr uint16_t wifi_link = 105;
constexpr size_t least_radio_header = 8;

Next wifi(Cursor &cursor) {
    if (cursor.bytes.size < 2)
        return Next::cut();
    const uint8_t kind = cursor.bytes[0];
    const uint8_t flags = cursor.bytes[1];
    if ((kind & 0x4f) != 0x08) // version 0, type data, a subtype with a body
        return Next::not_ip();

    const bool four_addresses = (flags & 0x03) == 0x03;
    const bool qos = kind & 0x80;
    const bool ht_control = qos && (flags & 0x80);
    const size_t size = 24 + (four_addresses ? 6 : 0) + (qos ? 2 : 0) + (ht_control ? 4 : 0);
    if (!cursor.skip(size))
        return Next::cut();
    // Some drivers pad the header to a multiple of four bytes.
    if (size % 4 != 0 && cursor.bytes.size >= 4 && cursor.bytes.be32(0) != 0xaaaa0300)
        cursor.take(2);
    return Next::ether(ether_type::llc);
}

/// Radiotap and PPI both give their own length, little-endian, behind two bytes.
Bytes take_radio_header(Cursor &cursor) {
    if (cursor.bytes.size < least_radio_header)
        return {};
    return cursor.take(std::max<size_t>(cursor.bytes.load<uint16_t>(2), least_radio_header));
}

Next radiotap(Cursor &cursor) {
    return take_radio_header(cursor).empty() ? Next::cut() : Next::link(wifi_link);
}

Next ppi(Cursor &cursor) {
    const Bytes header = take_radio_header(cursor);
    return header.empty() ? Next::cut() : Next::link(header.load<uint16_t>(4));
}

} // namespace

void add_wireless_layers(LayerTable &table) {
    table.add(Space::link, wifi_link, wifi);
    table.add(Space::link, 127, radiotap);
    table.add(Space::link, 192, ppi);
    // Aruba's access points send frames to their controller over GRE, with a type for each network.
    for (uint16_t type = 0x8200; type <= 0x8370; type += 0x10)
        table.add(Space::ether_type, type, wifi);
}

} // namespace weir
