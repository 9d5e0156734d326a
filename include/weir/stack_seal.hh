// Converts a route into a `Packet`. A route holds whatever the stack's description put there, but
// subscribers read a packet's headers without bounds checks, so the route is checked first.
#pragma once

#include "weir/flow_key.hh"
#include "weir/stack.hh"

namespace weir::engine::layers {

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

inline size_t least_transport_size(uint8_t protocol) {
    constexpr size_t tcp_size = 20, udp_size = 8, icmp_size = 2, sctp_size = 12;
    return protocol == protocol::tcp                                   ? tcp_size
           : protocol == protocol::udp                                 ? udp_size
           : protocol == protocol::sctp                                ? sctp_size
           : protocol == protocol::icmp || protocol == protocol::icmp6 ? icmp_size
                                                                       : 0;
}

/// Whether the route lies in one IP datagram, with the headers that its numbers promise.
inline bool is_datagram(const Route &route) {
    constexpr size_t ipv4_size = 20, ipv6_size = 40;
    const Bytes ip = route.network.bytes;
    if (ip.size < ipv4_size || ip[0] >> 4 != route.ip_version)
        return false;
    const size_t header_size = route.ip_version == 4 ? (ip[0] & 0x0f) * 4 : ipv6_size;
    const uintptr_t transport_at =
        reinterpret_cast<uintptr_t>(route.transport.data) - reinterpret_cast<uintptr_t>(ip.data);
    return transport_at >= header_size && transport_at <= ip.size &&
           route.transport.size >= least_transport_size(route.protocol);
}

/// Fills in all of `packet` but its frame, from a route that `is_datagram`.
inline void seal(const Route &route, bool key_on_vlan, Packet &packet) {
    assign(packet.ip, route.network.bytes);
    assign(packet.transport, route.transport);
    assign(packet.payload, route.payload.bytes);
    packet.ip_length = route.network.length;
    packet.payload_length = route.payload.length;
    packet.frames = route.frames;
    packet.frame_bytes = route.frame_bytes;
    packet.tunnels = route.tunnels;
    packet.anomaly = Anomaly::none;
    packet.more_subframes = false;
    packet.tunnel_id = 0;
    packet.outer = nullptr;
    // The key is written last. It is stored at computed addresses, and after such a store the
    // compiler must reload the route's fields.
    const uint64_t vlan = key_on_vlan ? route.vlan : 0;
    const auto id = [&](unsigned place) { return static_cast<uint16_t>(vlan >> 16 * place); };
    packet.sender = write_key(packet.key, {route.source,
                                           route.destination,
                                           route.source_port,
                                           route.destination_port,
                                           route.protocol,
                                           route.ip_version,
                                           {id(0), id(1), id(2)},
                                           route.tunnel_id});
}

} // namespace weir::engine::layers
