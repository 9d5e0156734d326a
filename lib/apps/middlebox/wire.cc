#include "apps/middlebox/wire.hh"

#include "packet/decode/checksum.hh"
#include "packet/decode/transport.hh"

namespace weir::apps::middlebox {
namespace {

bool starts_with(const Address &address, Bytes bytes) {
    return std::equal(bytes.begin(), bytes.end(), address.begin());
}

bool names_one_host(const Address &address, uint8_t version) {
    return address != Address{} && (version == 4 ? address[0] < 224 : address[0] != 0xff);
}

} // namespace

Link read_link(Bytes frame) {
    constexpr size_t tag_size = 4;
    Link link;
    size_t ids = 0;
    for (size_t tags = 0; tags <= link.tags.vlan.size(); ++tags) {
        link.size = ethernet_size + tags * tag_size;
        if (frame.size < link.size)
            break;
        if (const uint16_t id = tags == 0 ? 0 : frame.be16(link.size - tag_size) & 0x0fff)
            link.tags.vlan[ids++] = id;
        link.type = frame.be16(link.size - 2);
        if (!ether_type::is_vlan_tag(link.type))
            return link;
    }
    return {};
}

bool is_source_routed(const Packet &packet) {
    return !starts_with(packet.key.address[packet.sender], source_in(packet.ip)) ||
           !starts_with(packet.key.address[packet.sender ^ 1], destination_in(packet.ip));
}

bool is_unicast(const Packet &packet) {
    const FlowKey &key = packet.key;
    return names_one_host(key.address[0], key.ip_version) &&
           names_one_host(key.address[1], key.ip_version);
}

bool is_icmp_error(const Packet &packet) {
    if (!packet.key.is_icmp())
        return false;
    const uint8_t type = packet.transport[0];
    // Unreachable, time exceeded and parameter problem; ICMPv6 gives errors half of its numbers.
    return packet.key.ip_version == 4 ? type == 3 || type == 11 || type == 12 : type < 128;
}

std::optional<Quote> read_quote(const Packet &error) {
    constexpr size_t least_transport = 8;
    Quote quote;
    Datagram &datagram = quote.datagram;
    std::optional<Fragment> fragment;
    if (read_ip(error.key.ip_version, error.payload, max_datagram_length, datagram, fragment) !=
            Anomaly::none ||
        (fragment && fragment->offset != 0) || datagram.body().size < least_transport ||
        !starts_with(error.key.address[error.sender ^ 1],
                     {datagram.source, datagram.address_size()}))
        return std::nullopt;

    FlowKey kind{};
    kind.protocol = datagram.protocol;
    Transport transport{};
    if (kind.has_ports()) // the rest of the header may be missing
        transport.read_ports(datagram.body());
    else if (read_transport(datagram, transport) != Anomaly::none)
        return std::nullopt;
    quote.source_port = transport.source_port;
    quote.destination_port = transport.destination_port;
    return quote;
}

void seal_ipv4(uint8_t *header) {
    put16(header + ipv4_at::checksum, 0);
    put16(header + ipv4_at::checksum, internet_checksum({header, (header[0] & 0x0fU) * 4}));
}

} // namespace weir::apps::middlebox
