#include "engine/flow/roles.hh"

#include <algorithm>
#include <iterator>

#include "base/ports.hh"
#include "weir/tcp.hh"

namespace weir::engine {
namespace {

enum class PortUse : uint8_t { ephemeral, unknown, registered_service, system_service };

PortUse use_of(uint16_t port) {
    static constexpr uint16_t services[] = {
        1080, 1194, 1433, 1521, 1723, 1812, 1813, 1883, 1900, 1935, 2049, 2123,  2152, 2181,
        3128, 3306, 3389, 3478, 4500, 5060, 5061, 5222, 5223, 5228, 5353, 5355,  5432, 5672,
        5900, 6379, 6443, 6667, 8000, 8080, 8443, 8883, 8888, 9092, 9200, 11211, 27017};
    if (port < first_user_port)
        return PortUse::system_service;
    if (port >= first_ephemeral_port)
        return PortUse::ephemeral;
    return std::binary_search(std::begin(services), std::end(services), port)
               ? PortUse::registered_service
               : PortUse::unknown;
}

/// Services whose clients often send from a port below 1024 too, as those of DHCP always do.
bool serves_system_ports(uint16_t port) {
    static constexpr uint16_t services[] = {53, 67, 88, 111, 123, 137, 161, 389, 443, 547, 2049};
    return std::binary_search(std::begin(services), std::end(services), port);
}

bool is_group(const Address &address, uint8_t ip_version) {
    return ip_version == 4 ? address[0] >= 224 : address[0] == 0xff;
}

bool is_icmp_reply(uint8_t type, uint8_t ip_version) {
    // Echo, timestamp, information and mask replies; echo, neighbour and node information replies.
    if (ip_version == 4)
        return type == 0 || type == 14 || type == 16 || type == 18;
    return type == 129 || type == 136 || type == 140;
}

bool tcp_from_server(const Packet &packet, uint16_t from, uint16_t to) {
    const TcpHeader header{packet.transport};
    if (header.has(tcp_flag::syn))
        return header.has(tcp_flag::ack);
    // Active FTP connects from its data port.
    constexpr uint16_t ftp_data = 20;
    if (from == ftp_data || to == ftp_data)
        return to == ftp_data;
    // Either end is as likely to be seen first, so even a weak sign from the ports decides.
    return use_of(from) > use_of(to);
}

bool from_server(const Packet &packet) {
    const FlowKey &key = packet.key;
    const uint16_t from = key.port[packet.sender];
    const uint16_t to = key.port[packet.sender ^ 1];
    if (key.protocol == protocol::tcp)
        return tcp_from_server(packet, from, to);
    if (is_group(key.address[packet.sender ^ 1], key.ip_version))
        return false;
    if (key.is_icmp())
        return is_icmp_reply(packet.transport[0], key.ip_version);
    if (key.protocol == protocol::sctp) {
        constexpr size_t first_chunk = 12;
        constexpr uint8_t init = 1;
        constexpr uint8_t init_ack = 2;
        const Bytes rest{packet.transport.data,
                         static_cast<size_t>(packet.ip.end() - packet.transport.data)};
        if (rest.size > first_chunk && (rest[first_chunk] == init || rest[first_chunk] == init_ack))
            return rest[first_chunk] == init_ack;
    }
    // No service answers with an empty datagram, but scanners send those from the ports of services.
    if (key.protocol == protocol::udp && packet.payload_length == 0)
        return false;
    // The first datagram is usually the request, so only a known service overrules it.
    if (!key.has_ports() || use_of(from) < PortUse::registered_service)
        return false;
    constexpr uint16_t snmp_trap = 162;
    constexpr uint16_t syslog = 514;
    if (use_of(to) == PortUse::system_service && to != snmp_trap && to != syslog)
        return serves_system_ports(from) && !serves_system_ports(to);
    return use_of(to) <= PortUse::unknown;
}

} // namespace

uint8_t client_end(const Packet &first) {
    return first.sender ^ from_server(first);
}

} // namespace weir::engine
