#include "packet/decode/transport.hh"

#include "packet/decode/checksum.hh"
#include "packet/decode/icmp.hh"
#include "weir/packet.hh"

namespace weir::packet {
namespace {

bool is_icmp(const Datagram &datagram) {
    return datagram.protocol == (datagram.version == 4 ? protocol::icmp : protocol::icmp6);
}

Anomaly read_icmp(const Datagram &datagram, Transport &transport) {
    constexpr uint32_t type_and_code = 2;
    constexpr uint32_t header_size = 8;
    const Bytes body = datagram.body();
    if (body.size < type_and_code)
        return missing_header(datagram, type_and_code);
    transport.split(datagram, header_size);
    transport.source_port = body[0];
    transport.destination_port = icmp_counterpart(datagram.version, body[0]).value_or(body[1]);
    return Anomaly::none;
}

Anomaly read_sctp(const Datagram &datagram, Transport &transport) {
    constexpr uint32_t header_size = 12;
    if (datagram.body().size < header_size)
        return missing_header(datagram, header_size);
    transport.split(datagram, header_size);
    transport.read_ports(datagram.body());
    return Anomaly::none;
}

} // namespace

Anomaly read_transport(const Datagram &datagram, Transport &transport) {
    if (datagram.protocol == protocol::tcp)
        return read_tcp(datagram, transport);
    if (datagram.protocol == protocol::udp)
        return read_udp(datagram, transport);
    if (datagram.protocol == protocol::sctp)
        return read_sctp(datagram, transport);
    if (is_icmp(datagram))
        return read_icmp(datagram, transport);
    transport.split(datagram, 0);
    transport.source_port = transport.destination_port = 0;
    return Anomaly::none;
}

Checksum check_transport(const Datagram &datagram) {
    if (datagram.bytes.size < datagram.stated_length)
        return Checksum::unknown;
    Bytes covered = datagram.body();
    if (datagram.protocol == protocol::udp) {
        if (covered.size < udp_header_size || covered.be16(6) == 0)
            return Checksum::unknown;
        covered = covered.first(stated_udp_length(datagram));
    } else if (datagram.protocol != protocol::tcp && !is_icmp(datagram)) {
        return Checksum::unknown;
    }

    InternetChecksum sum;
    if (datagram.protocol != protocol::icmp)
        sum.add_pseudo_header({datagram.source, datagram.address_size()},
                              {datagram.destination, datagram.address_size()}, datagram.protocol,
                              covered.size);
    return sum.add(covered).value() == 0 ? Checksum::good : Checksum::bad;
}

} // namespace weir::packet
