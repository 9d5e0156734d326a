// Transport headers, as far as a flow needs them. TCP and UDP are inline for the common path.
#pragma once

#include "packet/decode/ip.hh"

namespace weir::packet {

constexpr uint32_t tcp_header_size = 20;
constexpr uint32_t udp_header_size = 8;

struct Transport {
    Bytes header;            ///< as captured
    Bytes payload;           ///< as captured
    uint32_t payload_length; ///< on the wire
    uint16_t source_port;
    uint16_t destination_port;

    /// Divides the body of `datagram` behind a header that may not all have been captured.
    void split(const Datagram &datagram, uint32_t header_size) {
        header = datagram.body().first(header_size);
        payload = datagram.body().after(header_size);
        payload_length = datagram.body_length() - std::min(header_size, datagram.body_length());
    }
    void read_ports(Bytes from) {
        source_port = from.be16(0);
        destination_port = from.be16(2);
    }
};

/// Whether the sender left room for a transport header of this size.
inline bool has_room_for(const Datagram &datagram, uint32_t size) {
    return datagram.header_size + size <= datagram.stated_length;
}

/// The anomaly for a body shorter than its `size`-byte transport header: `truncated_header` if the
/// capture cut it, and `bad_transport_header` if it was sent that way.
inline Anomaly missing_header(const Datagram &datagram, uint32_t size) {
    return has_room_for(datagram, size) ? Anomaly::truncated_header : Anomaly::bad_transport_header;
}

inline Anomaly read_tcp(const Datagram &datagram, Transport &transport) {
    const Bytes body = datagram.body();
    if (body.size < tcp_header_size)
        return missing_header(datagram, tcp_header_size);
    const uint32_t header_size = (body[12] >> 4) * 4;
    if (header_size < tcp_header_size || !has_room_for(datagram, header_size))
        return Anomaly::bad_transport_header;
    transport.split(datagram, header_size);
    transport.read_ports(body);
    return Anomaly::none;
}

/// The length that a UDP header states, or IP's where 16 bits cannot hold it or offload left it out.
inline uint32_t stated_udp_length(const Datagram &datagram) {
    const uint32_t own = datagram.body().be16(4);
    const uint32_t from_ip = datagram.stated_length - datagram.header_size;
    return own == 0 || from_ip > 0xffff ? from_ip : own;
}

inline Anomaly read_udp(const Datagram &datagram, Transport &transport) {
    const Bytes body = datagram.body();
    if (body.size < udp_header_size)
        return missing_header(datagram, udp_header_size);
    const uint32_t stated = stated_udp_length(datagram);
    if (stated < udp_header_size)
        return Anomaly::bad_transport_header;
    transport.split(datagram, udp_header_size);
    transport.payload_length = std::min(transport.payload_length, stated - udp_header_size);
    transport.payload = transport.payload.first(transport.payload_length);
    transport.read_ports(body);
    return Anomaly::none;
}

/// Any protocol. One that Weir does not know has no header and zeros for ports.
Anomaly read_transport(const Datagram &datagram, Transport &transport);

enum class Checksum : uint8_t {
    good,
    bad,
    unknown ///< there is none, or bytes that it covers are missing
};

/// Verifies the checksum of TCP, UDP, ICMP or ICMPv6.
Checksum check_transport(const Datagram &datagram);

} // namespace weir::packet
