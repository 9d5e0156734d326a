// The headers that a capturing host makes up, such as Linux cooked, BSD loopback, NFLOG and PKTAP.
#include "packet/decode/layers.hh"
#include "weir/packet.hh"

namespace weir::packet {
namespace {

template <size_t Size, size_t DeviceAt, size_t ProtocolAt>
Next linux_cooked(Cursor &cursor) {
    constexpr uint16_t netlink_device = 824; // its protocols are not EtherTypes
    constexpr uint16_t radiotap_device = 803;
    const Bytes header = cursor.take(Size);
    if (header.empty())
        return Next::cut();
    if (header.be16(DeviceAt) == radiotap_device)
        return Next::link(link_type::radiotap);
    if (header.be16(DeviceAt) == netlink_device)
        return Next::not_ip();
    return Next::ether(header.be16(ProtocolAt));
}

Next address_family(uint32_t family) {
    switch (family) {
    case 2:
        return Next::ether(ether_type::ipv4);
    case 10: // Linux
    case 23: // Windows
    case 24: // NetBSD, OpenBSD
    case 26: // Solaris
    case 28: // FreeBSD
    case 30: // macOS
        return Next::ether(ether_type::ipv6);
    default:
        return Next::not_ip();
    }
}

/// A header that starts with an address family.
template <size_t Size>
Next family_header(Cursor &cursor) {
    const Bytes header = cursor.take(Size);
    if (header.empty())
        return Next::cut();
    // The writer's byte order is unknown. Family numbers are small, so the smaller value is right.
    return address_family(std::min(header.be32(0), header.load<uint32_t>(0)));
}

/// Attributes in the writer's byte order, one of which is the packet.
Next nflog(Cursor &cursor) {
    constexpr uint16_t payload_type = 9;
    constexpr size_t attribute_header = 4;
    const Bytes header = cursor.take(4);
    if (header.empty())
        return Next::cut();
    while (cursor.length > 0) {
        const Bytes attribute = cursor.take(attribute_header);
        if (attribute.empty())
            return Next::cut();
        const bool big_endian = attribute[2] == 0; // types run from 1 to far below 256
        const size_t size = big_endian ? attribute.be16(0) : attribute.load<uint16_t>(0);
        if (attribute[big_endian ? 3 : 2] == payload_type)
            return address_family(header[0]);
        if (size < attribute_header)
            break;
        if (!cursor.skip((size - attribute_header + 3) / 4 * 4))
            return Next::cut();
    }
    return Next::not_ip();
}

/// The header of macOS, which names the interface and the process. It is little-endian.
Next pktap(Cursor &cursor) {
    constexpr size_t least_size = 12;
    constexpr uint32_t holds_packet = 1;
    if (cursor.bytes.size < least_size)
        return Next::cut();
    const Bytes header = cursor.take(std::max<size_t>(cursor.bytes.load<uint32_t>(0), least_size));
    if (header.empty())
        return Next::cut();
    return header.load<uint32_t>(4) == holds_packet ? Next::link(header.load<uint16_t>(8))
                                                    : Next::not_ip();
}

/// The log of the pf firewall. Its length leaves out the padding to a multiple of four bytes.
Next pflog(Cursor &cursor) {
    if (cursor.bytes.size < 2)
        return Next::cut();
    const size_t size = (cursor.bytes[0] + size_t{3}) / 4 * 4;
    const uint8_t family = cursor.bytes[1];
    return cursor.skip(size) ? address_family(family) : Next::cut();
}

/// What "monitor traffic" writes on Junos. A packet may come without its link header.
template <uint16_t Link>
Next juniper(Cursor &cursor) {
    constexpr uint32_t magic = 0x4d4743;
    constexpr uint8_t has_extensions = 0x80, no_link_header = 0x02;
    const Bytes header = cursor.take(4);
    if (header.empty())
        return Next::cut();
    if (header.be32(0) >> 8 != magic)
        return Next::not_ip();
    if (header[3] & has_extensions) {
        const Bytes size = cursor.take(2);
        if (size.empty() || !cursor.skip(size.be16(0)))
            return Next::cut();
    }
    if (header[3] & no_link_header)
        return cursor.skip(4) ? raw_ip(cursor) : Next::cut();
    return Next::link(Link);
}

/// A record of Endace's capture cards.
Next erf(Cursor &cursor) {
    constexpr uint8_t more_headers = 0x80;
    const Bytes header = cursor.take(16);
    if (header.empty())
        return Next::cut();
    for (uint8_t type = header[8]; type & more_headers;) {
        const Bytes extension = cursor.take(8);
        if (extension.empty())
            return Next::cut();
        type = extension[0];
    }
    switch (header[8] & ~more_headers) {
    case 2: // Ethernet, behind two bytes of padding
    case 11:
    case 16:
    case 20:
        return prefix<2, link_type::ethernet>(cursor);
    case 22:
    case 23:
        return raw_ip(cursor);
    default:
        return Next::not_ip();
    }
}

} // namespace

void add_host_link_layers(LayerTable &table) {
    table.add(Space::link, link_type::linux_sll, linux_cooked<16, 2, 14>);
    table.add(Space::link, link_type::linux_sll2, linux_cooked<20, 8, 0>);
    table.add(Space::link, link_type::raw_ip, raw_ip);
    table.add(Space::link, link_type::null, family_header<4>);
    table.add(Space::link, link_type::loop, family_header<4>);
    table.add(Space::link, 239, nflog);
    // DLT_RAW, as most systems and as OpenBSD number it; LINKTYPE_IPV4 and LINKTYPE_IPV6.
    for (const uint16_t type : {12, 14, 228, 229})
        table.add(Space::link, type, raw_ip);
    table.add(Space::link, 258, pktap);
    table.add(Space::link, 149, pktap); // as macOS itself numbers it
    table.add(Space::link, 117, pflog);
    table.add(Space::link, 109, family_header<12>);             // BSD's IPsec interface
    table.add(Space::link, 226, prefix<24, link_type::raw_ip>); // Solaris ipnet
    table.add(Space::link, 178, juniper<link_type::ethernet>);
    table.add(Space::link, 179, juniper<link_type::ppp>);
    table.add(Space::link, 181, juniper<link_type::ppp>); // Cisco HDLC, which that layer knows too
    table.add(Space::link, 197, erf);
    table.add(Space::link, 240, prefix<4, link_type::ethernet>);  // netANALYZER
    table.add(Space::link, 241, prefix<12, link_type::ethernet>); // netANALYZER, with preamble
    table.add(Space::link, 274, prefix<8, link_type::ethernet>);  // Ethernet with its preamble
}

} // namespace weir::packet
