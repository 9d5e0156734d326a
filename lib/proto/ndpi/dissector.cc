#include "proto/ndpi/dissector.hh"

#include <fmt/format.h>
#include <ndpi_api.h>

#include <algorithm>

#include "packet/decode/teredo.hh"
#include "proto/ndpi/openings.hh"
#include "base/shared_library.hh"
#include "base/text_file.hh"

namespace weir::proto {
namespace {

struct Library : SharedLibrary {
    Library() : SharedLibrary(fmt::format("libndpi.so.{}.{}", NDPI_MAJOR, NDPI_MINOR)) {}
    WEIR_IMPORT(ndpi_init_detection_module);
    WEIR_IMPORT(ndpi_set_protocol_detection_bitmask2);
    WEIR_IMPORT(ndpi_finalize_initialization);
    WEIR_IMPORT(ndpi_exit_detection_module);
    WEIR_IMPORT(ndpi_get_num_supported_protocols);
    WEIR_IMPORT(ndpi_get_proto_name);
    WEIR_IMPORT(ndpi_detection_process_packet);
    WEIR_IMPORT(ndpi_free_flow_data);
};

const Library &ndpi() {
    static const Library library;
    return library;
}

constexpr std::pair<uint16_t, std::string_view> suricata_names[] = {
    {NDPI_PROTOCOL_DCERPC, "dcerpc"},
    {NDPI_PROTOCOL_ETHERNET_IP, "enip"},
    {NDPI_PROTOCOL_FTP_CONTROL, "ftp"},
    {NDPI_PROTOCOL_FTP_DATA, "ftp-data"},
    {NDPI_PROTOCOL_HTTP_CONNECT, "http"},
    {NDPI_PROTOCOL_HTTP_PROXY, "http"},
    {NDPI_PROTOCOL_IP_IPSEC, "ike"},
    {NDPI_PROTOCOL_KERBEROS, "krb5"},
    {NDPI_PROTOCOL_MAIL_IMAPS, "tls"},
    {NDPI_PROTOCOL_MAIL_POPS, "tls"},
    {NDPI_PROTOCOL_MAIL_SMTPS, "tls"},
    {NDPI_PROTOCOL_POSTGRES, "pgsql"},
    {NDPI_PROTOCOL_SMBV1, "smb"},
    {NDPI_PROTOCOL_SMBV23, "smb"},
    {NDPI_PROTOCOL_VNC, "rfb"}};

/// nDPI's upper layer is a service such as YouTube, or only a finer name for the protocol.
Application application_of(const ndpi_flow_struct &state) {
    const uint16_t upper = state.detected_protocol_stack[0];
    const uint16_t lower = state.detected_protocol_stack[1];
    const bool is_protocol = std::any_of(std::begin(suricata_names), std::end(suricata_names),
                                         [&](const auto &entry) { return entry.first == upper; });
    if (lower == NDPI_PROTOCOL_UNKNOWN || lower == upper || is_protocol)
        return {upper, 0};
    return {lower, upper};
}

/// nDPI misses HTTP without a request of a common method, and a TLS hello in several records.
uint16_t plain_protocol(std::string_view message) {
    const uint16_t usual = usual_port(message, true);
    if (usual == port::http)
        return NDPI_PROTOCOL_HTTP;
    return usual == port::tls ? NDPI_PROTOCOL_TLS : NDPI_PROTOCOL_UNKNOWN;
}

/// nDPI knows only a few messages of LDAP, and Teredo only on its server's port.
uint16_t evident_protocol(const Flow &flow, Bytes message) {
    if (is_ldap(message))
        return NDPI_PROTOCOL_LDAP;
    if (flow.key.protocol == protocol::udp && is_bare_teredo(message, message.size))
        return NDPI_PROTOCOL_TEREDO;
    return NDPI_PROTOCOL_UNKNOWN;
}

/// Ports that mean nothing to nDPI, for a client and a server.
constexpr std::array<uint16_t, 2> neutral_ports = {61001, 61000};

std::array<uint16_t, 2> ports_to_show(const Flow &flow, std::string_view first_message) {
    const bool is_tcp = flow.key.protocol == protocol::tcp;
    std::array<uint16_t, 2> ports = {flow.source_port(to_server), flow.source_port(to_client)};
    const uint16_t usual = usual_port(first_message, is_tcp);
    const bool is_dns_variant =
        !is_tcp && (ports[to_client] == port::mdns || ports[to_client] == port::llmnr);
    if (usual != 0 && !is_dns_variant)
        return {neutral_ports[to_server], usual};
    for (const Direction sender : {to_server, to_client})
        if (misleads(ports[sender], first_message, is_tcp))
            ports[sender] = neutral_ports[sender];
    return ports;
}

/// Private addresses that differ from flow to flow, since nDPI's caches are keyed by them.
std::array<uint32_t, 2> addresses_to_show(const Flow &flow) {
    constexpr uint32_t private_net = 0x0a000000;
    constexpr uint32_t discovery_group = 0xeffffffa; // 239.255.255.250
    const uint32_t client = private_net | (flow.serial * 2 & 0xffffff);
    const uint8_t first = flow.destination(to_server)[0];
    const bool is_multicast = flow.key.ip_version == 4 ? first >> 4 == 0xe : first == 0xff;
    return {client, is_multicast ? discovery_group : client + 1};
}

/// nDPI reads a little beyond some short payloads.
constexpr size_t packet_padding = 64;
constexpr size_t max_payload = UINT16_MAX - sizeof(ndpi_iphdr) - sizeof(ndpi_tcphdr);

} // namespace

void Dissector::Session::Free::operator()(ndpi_flow_struct *state) const {
    ndpi().ndpi_free_flow_data(state);
    delete state;
}

Dissector::Dissector()
    : _module(ndpi().ndpi_init_detection_module(ndpi_dont_load_tor_hosts),
              ndpi().ndpi_exit_detection_module),
      _packet(UINT16_MAX + packet_padding) {
    if (!_module)
        throw std::runtime_error("nDPI could not start");
    NDPI_PROTOCOL_BITMASK all;
    NDPI_BITMASK_SET_ALL(all);
    // The Targus dissector goes by two ports alone, and the Skype one by little more than the sizes
    // of messages.
    NDPI_BITMASK_DEL(all, NDPI_PROTOCOL_TARGUS_GETDATA);
    NDPI_BITMASK_DEL(all, NDPI_PROTOCOL_SKYPE_TEAMS);
    ndpi().ndpi_set_protocol_detection_bitmask2(_module.get(), &all);
    ndpi().ndpi_finalize_initialization(_module.get());

    _names.resize(ndpi().ndpi_get_num_supported_protocols(_module.get()));
    for (size_t number = 1; number < _names.size(); ++number)
        _names[number] = lower_case(ndpi().ndpi_get_proto_name(_module.get(), number));
    for (const auto &[number, name] : suricata_names)
        _names.at(number) = name;
}

void Dissector::read(Session &session, const Flow &flow, Direction direction,
                     std::string_view message) {
    const Bytes bytes{reinterpret_cast<const uint8_t *>(message.data()), message.size()};
    if (const uint16_t evident = evident_protocol(flow, bytes)) {
        session._application = {evident, 0};
        session._finished = true;
        return;
    }
    if (!session._state)
        open(session, flow, message);
    session._evidence.add_message(flow, direction, bytes, *session._state);
    present(session, flow, direction, tcp_flag::psh | tcp_flag::ack,
            message.substr(0, max_payload));
    session._memory += message.size(); // nDPI may keep a copy

    const ndpi_flow_struct &state = *session._state;
    Application found = application_of(state);
    if (found.protocol == 0 && flow.tracked)
        found.protocol = plain_protocol(message);
    if (std::max(found.protocol, found.service) < _names.size())
        session._application = found;
    // QUIC's hello, which names the service, can take several datagrams.
    const bool awaits_name = found.protocol == NDPI_PROTOCOL_QUIC && direction == to_server &&
                             state.extra_packets_func && state.host_server_name[0] == '\0';
    session._finished = (found.protocol != 0 && !awaits_name) || state.fail_with_unknown ||
                        ++session._messages == max_messages;
}

void Dissector::open(Session &session, const Flow &flow, std::string_view first_message) {
    session._state.reset(new ndpi_flow_struct());
    session._memory = sizeof(ndpi_flow_struct);
    session._addresses = addresses_to_show(flow);
    session._ports = ports_to_show(flow, first_message);
    if (flow.key.protocol != protocol::tcp)
        return;
    present(session, flow, to_server, tcp_flag::syn, "");
    present(session, flow, to_client, tcp_flag::syn | tcp_flag::ack, "");
    present(session, flow, to_server, tcp_flag::ack, "");
}

void Dissector::present(Session &session, const Flow &flow, Direction direction, uint8_t tcp_flags,
                        std::string_view payload) {
    const bool is_tcp = flow.key.protocol == protocol::tcp;
    const Direction reverse = opposite(direction);
    const size_t headers =
        sizeof(ndpi_iphdr) + (is_tcp ? sizeof(ndpi_tcphdr) : sizeof(ndpi_udphdr));
    const size_t size = headers + payload.size();

    ndpi_iphdr ip{};
    ip.version = 4;
    ip.ihl = sizeof ip / 4;
    ip.tot_len = htons(size);
    ip.ttl = 64;
    ip.protocol = flow.key.protocol;
    ip.saddr = htonl(session._addresses[direction]);
    ip.daddr = htonl(session._addresses[reverse]);
    void *transport = mempcpy(_packet.data(), &ip, sizeof ip);

    const uint16_t source = htons(session._ports[direction]);
    const uint16_t destination = htons(session._ports[reverse]);
    if (is_tcp) {
        ndpi_tcphdr tcp{};
        tcp.source = source;
        tcp.dest = destination;
        tcp.seq = htonl(session._numbers[direction]);
        tcp.ack_seq = htonl(session._numbers[reverse]);
        tcp.doff = sizeof tcp / 4;
        tcp.syn = (tcp_flags & tcp_flag::syn) != 0;
        tcp.ack = (tcp_flags & tcp_flag::ack) != 0;
        tcp.psh = (tcp_flags & tcp_flag::psh) != 0;
        tcp.window = UINT16_MAX;
        session._numbers[direction] += payload.size() + tcp.syn;
        std::memcpy(transport, &tcp, sizeof tcp);
    } else {
        const ndpi_udphdr udp{source, destination, htons(size - sizeof ip), 0};
        std::memcpy(transport, &udp, sizeof udp);
    }
    std::memset(mempcpy(&_packet[headers], payload.data(), payload.size()), 0, packet_padding);
    ndpi().ndpi_detection_process_packet(_module.get(), session._state.get(), _packet.data(), size,
                                         flow.first_time / millisecond);
}

} // namespace weir::proto
