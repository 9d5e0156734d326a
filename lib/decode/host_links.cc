// The headers that a capturing host makes up: Linux cooked, BSD loopback, NFLOG, or none at all.
#include "decode/layers.hh"
#include "weir/packet.hh"

namespace weir {
namespace {

template <size_t Size, size_t DeviceAt, size_t ProtocolAt>
Next linux_cooked(Cursor &cursor) {
    constexpr uint16_t netlink_device = 824; // its protocols are not EtherTypes
    const Bytes header = cursor.take(Size);
    if (header.empty())
        return Next::cut();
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

Next loopback(Cursor &cursor) {
    const Bytes header = cursor.take(4);
    if (header.empty())
        return Next::cut();
    // Families are small, so the smaller reading has the writer's byte order.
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

} // namespace

void add_host_link_layers(LayerTable &table) {
    table.add(Space::link, link_type::linux_sll, linux_cooked<16, 2, 14>);
    table.add(Space::link, link_type::linux_sll2, linux_cooked<20, 8, 0>);
    table.add(Space::link, link_type::raw_ip, raw_ip);
    table.add(Space::link, link_type::null, loopback);
    table.add(Space::link, link_type::loop, loopback);
    table.add(Space::link, 239, nflog);
    // DLT_RAW, as most systems and as OpenBSD number it; LINKTYPE_IPV4 and LINKTYPE_IPV6.
    for (const uint16_t type : {12, 14, 228, 229})
        table.add(Space::link, type, raw_ip);
}

} // namespace weir
