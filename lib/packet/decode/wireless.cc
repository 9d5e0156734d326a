// Unencrypted 802.11 data frames, the radio headers in front of them, and CAPWAP.
#include "packet/decode/layers.hh"

namespace weir::packet {
namespace {

constexpr size_t least_radio_header = 8;
constexpr uint32_t snap_start = 0xaaaa0300;
/// The most subframes of one A-MSDU. The longest frame has room for about 180 bare TCP headers.
constexpr unsigned max_subframes = 256;

bool is_data_frame(uint8_t kind) {
    return (kind & 0x4f) == 0x08; // version 0, type data, a subtype with a body
}

bool starts_with_snap(Bytes bytes) {
    return bytes.size >= 4 && bytes.be32(0) == snap_start;
}

/// An A-MSDU is a row of subframes, each with an 802.3 header and padded to four bytes. This leaves
/// the cursor on the wanted one. Those that hold ARP or the like are not counted.
Next aggregate(Cursor &cursor) {
    constexpr size_t snap_type_at = 6;
    Cursor rest = cursor;
    unsigned found = 0;
    for (unsigned count = 0; rest.bytes.size >= ethernet_header_size; ++count) {
        if (count == max_subframes)
            return Next::too_many();
        const uint16_t size = rest.take(ethernet_header_size).be16(ether_type_at);
        const Bytes body = rest.bytes.first(size);
        if (!starts_with_snap(body))
            break;
        const bool may_hold_ip =
            body.size >= snap_type_at + 2 && (Next::ether(body.be16(snap_type_at)).is_ip() ||
                                              ether_type::is_vlan_tag(body.be16(snap_type_at)));
        if (may_hold_ip && found++ == cursor.subframe) {
            cursor = rest;
            cursor.end_at(size);
        }
        if (!rest.skip((ethernet_header_size + size + 3) / 4 * 4 - ethernet_header_size))
            break;
    }
    if (found <= cursor.subframe)
        return Next::not_ip();
    cursor.more_subframes = found > cursor.subframe + 1U;
    return Next::ether(ether_type::llc);
}

/// `kind` and `flags` are the two bytes of the frame control field.
Next data_frame(Cursor &cursor, uint8_t kind, uint8_t flags) {
    if (!is_data_frame(kind))
        return Next::not_ip();
    const bool four_addresses = (flags & 0x03) == 0x03;
    const bool qos = kind & 0x80;
    const bool ht_control = qos && (flags & 0x80);
    const size_t qos_at = four_addresses ? 30 : 24;
    const Bytes header = cursor.take(qos_at + (qos ? 2 : 0) + (ht_control ? 4 : 0));
    if (header.empty())
        return Next::cut();

    const bool is_aggregate = qos && (header[qos_at] & 0x80);
    const size_t snap_at = is_aggregate ? ethernet_header_size : 0;
    // Some drivers pad the header to a multiple of four bytes.
    if (header.size % 4 != 0 && !starts_with_snap(cursor.bytes.after(snap_at)) &&
        starts_with_snap(cursor.bytes.after(snap_at + 2)))
        cursor.take(2);
    if (is_aggregate)
        return aggregate(cursor);

    // The mesh control bit is part of a queue size outside a mesh, so the body is checked too.
    const bool may_be_mesh = qos && (header[qos_at + 1] & 0x01);
    if (may_be_mesh && !cursor.bytes.empty() && cursor.bytes[0] <= 2 &&
        !cursor.skip(6 + cursor.bytes[0] * size_t{6}))
        return Next::cut();
    return Next::ether(ether_type::llc);
}

Next wifi(Cursor &cursor) {
    if (cursor.bytes.size < 2)
        return Next::cut();
    return data_frame(cursor, cursor.bytes[0], cursor.bytes[1]);
}

/// Radiotap and PPI both give their own length, little-endian, behind two bytes.
Bytes take_radio_header(Cursor &cursor) {
    if (cursor.bytes.size < least_radio_header)
        return {};
    return cursor.take(std::max<size_t>(cursor.bytes.load<uint16_t>(2), least_radio_header));
}

Next radiotap(Cursor &cursor) {
    return take_radio_header(cursor).empty() ? Next::cut() : Next::link(link_type::wifi);
}

Next ppi(Cursor &cursor) {
    const Bytes header = take_radio_header(cursor);
    return header.empty() ? Next::cut() : Next::link(header.load<uint16_t>(4));
}

/// Prism and AVS headers both give their length at offset 4: AVS big-endian, and Prism in its
/// writer's byte order. Drivers write either header under Prism's link type.
Next prism_or_avs(Cursor &cursor) {
    if (cursor.bytes.size < least_radio_header)
        return Next::cut();
    const size_t size = std::min(cursor.bytes.be32(4), cursor.bytes.load<uint32_t>(4));
    return cursor.skip(size) ? Next::link(link_type::wifi) : Next::cut();
}

/// The data channel between an access point and its controller (RFC 5415).
Next capwap(Cursor &cursor) {
    constexpr uint32_t native = 0x0100, fragment = 0x0080, keep_alive = 0x0008;
    constexpr size_t least_size = 8;
    if (cursor.bytes.size < least_size)
        return Next::cut();
    const uint32_t word = cursor.bytes.be32(0);
    const size_t size = (word >> 19 & 0x1f) * size_t{4};
    const bool is_plain = word >> 24 == 0; // version 0, and no DTLS
    if (!is_plain || size < least_size || (word & (fragment | keep_alive)))
        return Next::not_ip();
    if (!cursor.skip(size) || cursor.bytes.size < 2)
        return Next::cut();
    if (!(word & native))
        return Next::ether(ether_type::bridged);
    // Cisco's devices swap the two bytes of the frame control field.
    const bool swapped = !is_data_frame(cursor.bytes[0]);
    return data_frame(cursor, cursor.bytes[swapped ? 1 : 0], cursor.bytes[swapped ? 0 : 1]);
}

} // namespace

void add_wireless_layers(LayerTable &table) {
    table.add(Space::link, link_type::wifi, wifi);
    table.add(Space::link, link_type::radiotap, radiotap);
    table.add(Space::link, 192, ppi);
    table.add(Space::link, link_type::prism, prism_or_avs);
    table.add(Space::link, link_type::avs, prism_or_avs);
    table.add(Space::udp_port, 5247, capwap);
    // Aruba's access points send frames to their controller over GRE, with a type for each network.
    for (uint16_t type = 0x8200; type <= 0x8370; type += 0x10)
        table.add(Space::ether_type, type, wifi);
}

} // namespace weir::packet
