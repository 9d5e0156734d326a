#include "engine/layers/seal.hh"

#include "packet/edit/envelope.hh"

namespace weir::engine::layers {

Route route_of(const Packet &packet) {
    Route route{};
    route.network = {packet.ip, packet.ip_length};
    route.transport = packet.transport;
    route.payload = {packet.payload, packet.payload_length};
    route.frames = packet.frames;
    route.frame_bytes = packet.frame_bytes;
    route.tunnels = packet.tunnels;
    readdress(route, packet.key, packet.sender);
    return route;
}

void readdress(Route &route, const FlowKey &key, uint8_t sender) {
    route.source = key.address[sender].data();
    route.destination = key.address[sender ^ 1].data();
    route.source_port = key.port[sender];
    route.destination_port = key.port[sender ^ 1];
    route.vlan = key.vlan[0] | uint64_t{key.vlan[1]} << 16 | uint64_t{key.vlan[2]} << 32;
    route.tunnel_id = key.tunnel;
    route.ip_version = key.ip_version;
    route.protocol = key.protocol;
}

void rebuild(Route &route, Scratch &scratch) {
    if (route.ip_version == 0)
        route.ip_version = 4;
    const size_t transport_size =
        std::max(route.transport.size, least_transport_size(route.protocol));
    MessageBuffer datagram;
    append_ip_header(datagram.bytes, route.address(route.source).bytes,
                     route.address(route.destination).bytes, route.protocol,
                     transport_size + route.payload.length);
    const size_t header_size = datagram.bytes.size();
    datagram.bytes.insert(datagram.bytes.end(), route.transport.begin(), route.transport.end());
    datagram.bytes.resize(header_size + transport_size);
    datagram.length = datagram.bytes.size();
    datagram.append(route.payload);

    route.network = scratch.keep(std::move(datagram));
    route.transport = route.network.bytes.after(header_size).first(transport_size);
    route.payload = route.network.after(header_size + transport_size);
}

} // namespace weir::engine::layers
