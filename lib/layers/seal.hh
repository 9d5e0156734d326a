// Between a route, which is whatever a description says, and a `Packet`, whose headers subscribers
// read without checking.
#pragma once

#include "decode/flow_key.hh"
#include "layers/spool.hh"

namespace weir::layers {

/// For a frame that no layer has read yet.
inline void start_route(Route &route, const Frame &frame) {
    static constexpr Address nowhere{};
    constexpr uint8_t reserved_protocol = 255;
    route.network.bytes.size = route.transport.size = 0;
    route.source = route.destination = nowhere.data();
    route.frames = 1;
    route.tunnel_id = 0;
    route.frame_bytes = frame.wire_length;
    route.source_port = route.destination_port = 0;
    route.vlan = route.later_vlan = 0;
    route.ip_version = route.tunnels = route.depth = 0;
    route.protocol = reserved_protocol;
}

/// Points into `packet`.
Route route_of(const Packet &packet);
/// Gives the route a flow's addresses and ports. It points into `key`.
void readdress(Route &route, const FlowKey &key, uint8_t sender);

inline size_t least_transport_size(uint8_t protocol) {
    constexpr size_t icmp_size = 2, sctp_size = 12;
    return protocol == protocol::tcp                                   ? tcp_header_size
           : protocol == protocol::udp                                 ? udp_header_size
           : protocol == protocol::sctp                                ? sctp_size
           : protocol == protocol::icmp || protocol == protocol::icmp6 ? icmp_size
                                                                       : 0;
}

/// Whether the route lies in one IP datagram, with the headers that its numbers promise.
inline bool is_datagram(const Route &route) {
    const Bytes ip = route.network.bytes;
    if (ip.size < ipv4_header_size || ip[0] >> 4 != route.ip_version)
        return false;
    const size_t header_size = route.ip_version == 4 ? (ip[0] & 0x0f) * 4 : ipv6_header_size;
    const uintptr_t transport_at =
        reinterpret_cast<uintptr_t>(route.transport.data) - reinterpret_cast<uintptr_t>(ip.data);
    return transport_at >= header_size && transport_at <= ip.size &&
           route.transport.size >= least_transport_size(route.protocol);
}

/// Makes `is_datagram` true, with a copy behind a new IP header.
void rebuild(Route &route, Scratch &scratch);

/// Fills in all of `packet` but its frame, from a route that `is_datagram`.
inline void seal(const Route &route, bool key_on_vlan, Packet &packet) {
    Datagram datagram;
    datagram.source = route.source;
    datagram.destination = route.destination;
    datagram.version = route.ip_version;
    datagram.protocol = route.protocol;
    Transport transport;
    transport.source_port = route.source_port;
    transport.destination_port = route.destination_port;
    const uint64_t vlan = key_on_vlan ? route.vlan : 0;
    const auto id = [&](unsigned place) { return static_cast<uint16_t>(vlan >> 16 * place); };
    packet.sender = write_key(packet.key, datagram, transport, {});
    if (vlan != 0 || route.tunnel_id != 0) {
        packet.key.vlan = {id(0), id(1), id(2)};
        packet.key.tunnel = route.tunnel_id;
    }
    packet.ip = route.network.bytes;
    packet.transport = route.transport;
    packet.payload = route.payload.bytes;
    packet.ip_length = route.network.length;
    packet.payload_length = route.payload.length;
    packet.frames = route.frames;
    packet.frame_bytes = route.frame_bytes;
    packet.tunnels = route.tunnels;
    packet.anomaly = Anomaly::none;
}

} // namespace weir::layers
