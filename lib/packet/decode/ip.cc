// IPv4 options, IPv6 extension headers and the authentication header of both.
#include "packet/decode/ip.hh"

namespace weir::packet {
namespace {

namespace extension {
constexpr uint8_t hop_by_hop = 0;
constexpr uint8_t routing = 43;
constexpr uint8_t fragment = 44;
constexpr uint8_t authentication = 51;
constexpr uint8_t destination = 60;
constexpr uint32_t least_size = 8;
} // namespace extension

/// While a source route has hops left, the header holds the next hop and the option the last.
void follow_source_route(Datagram &datagram) {
    constexpr uint8_t end_of_options = 0, no_operation = 1, loose = 131, strict = 137;
    Bytes options = datagram.bytes.first(datagram.header_size).after(ipv4_header_size);
    while (options.size >= 3 && options[0] != end_of_options) {
        const size_t size = options[0] == no_operation ? 1 : options[1];
        if (size == 0 || size > options.size)
            return;
        if ((options[0] == loose || options[0] == strict) && size >= 7 && options[2] < size)
            datagram.destination = options.data + size - 4;
        options = options.after(size);
    }
}

/// The value of an option in a hop-by-hop or destination header; empty if there is none.
Bytes find_option(Bytes header, uint8_t type) {
    constexpr uint8_t pad1 = 0;
    Bytes options = header.after(2);
    while (options.size >= 2) {
        if (options[0] == type)
            return options.after(2).first(options[1]);
        options = options.after(options[0] == pad1 ? 1 : 2 + options[1]);
    }
    return {};
}

void follow_routing_header(Bytes header, Datagram &datagram) {
    constexpr uint8_t source_route = 0, mobile = 2, segment_routing = 4;
    constexpr size_t list_at = 8, address_size = 16;
    const size_t addresses = (header.size - list_at) / address_size;
    const bool hops_left = header[3] > 0;
    if (!hops_left || addresses == 0)
        return;
    if (header[2] == source_route || header[2] == mobile)
        datagram.destination = header.data + list_at + (addresses - 1) * address_size;
    else if (header[2] == segment_routing) // lists its hops backwards
        datagram.destination = header.data + list_at;
}

void follow_home_address(Bytes header, Datagram &datagram) {
    constexpr uint8_t home_address = 0xc9;
    if (const Bytes home = find_option(header, home_address); home.size == 16)
        datagram.source = home.data;
}

/// A jumbogram's length is in a hop-by-hop option, and counts only if the header's own is 0.
Anomaly read_jumbo_length(Bytes header, Datagram &datagram) {
    constexpr uint8_t jumbo_payload = 0xc2;
    const Bytes jumbo = find_option(header, jumbo_payload);
    if (jumbo.size != 4 || datagram.bytes.be16(4) != 0)
        return Anomaly::none;
    const uint64_t stated = uint64_t{ipv6_header_size} + jumbo.be32(0);
    if (stated < datagram.header_size || stated > max_datagram_length)
        return Anomaly::bad_ip_header;
    datagram.set_extent(datagram.bytes, stated, datagram.length);
    return Anomaly::none;
}

bool extension_follows(const Datagram &datagram) {
    switch (datagram.protocol) {
    case extension::hop_by_hop:
    case extension::routing:
    case extension::fragment:
    case extension::destination:
        return datagram.version == 6;
    default:
        return datagram.protocol == extension::authentication;
    }
}

uint32_t extension_size(uint8_t type, Bytes header) {
    if (type == extension::fragment || header.size < 2)
        return extension::least_size;
    return extension::least_size + header[1] * (type == extension::authentication ? 4 : 8);
}

Anomaly read_extensions(Datagram &datagram, std::optional<Fragment> &fragment) {
    uint32_t protocol_at = 6;
    while (!fragment && extension_follows(datagram)) {
        const uint8_t type = datagram.protocol;
        const uint32_t start = datagram.header_size;
        const uint32_t size = extension_size(type, datagram.body());
        if (start + size > datagram.stated_length)
            return Anomaly::bad_ip_header;
        if (start + size > datagram.bytes.size)
            return Anomaly::truncated_header;
        const Bytes header = datagram.body().first(size);
        datagram.header_size += size;
        datagram.protocol = header[0];

        if (type == extension::hop_by_hop) {
            if (const Anomaly bad = read_jumbo_length(header, datagram); bad != Anomaly::none)
                return bad;
        } else if (type == extension::routing) {
            follow_routing_header(header, datagram);
        } else if (type == extension::destination) {
            follow_home_address(header, datagram);
        } else if (type == extension::fragment) {
            const uint32_t offset = header.be16(2) & 0xfff8;
            const bool more = header[3] & 1;
            if (offset != 0 || more) // else atomic: whole as it is (RFC 6946)
                fragment = Fragment{header.be32(4), offset, more, start, protocol_at};
        }
        protocol_at = start;
    }
    return Anomaly::none;
}

} // namespace

Anomaly read_ip(uint8_t version, Bytes bytes, uint32_t room, Datagram &datagram,
                std::optional<Fragment> &fragment) {
    fragment.reset();
    const Anomaly anomaly = version == 4 ? read_ipv4_header(bytes, room, datagram)
                                         : read_ipv6_header(bytes, room, datagram);
    if (anomaly != Anomaly::none)
        return anomaly;
    if (version == 4) {
        follow_source_route(datagram);
        if (const uint32_t bits = bytes.be16(6) & ipv4_fragment_bits)
            fragment = Fragment{bytes.be16(4), (bits & 0x1fff) * 8, (bits & 0x2000) != 0,
                                datagram.header_size, 9};
    }
    return read_extensions(datagram, fragment);
}

} // namespace weir::packet
