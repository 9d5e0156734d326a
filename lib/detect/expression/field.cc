#include "detect/expression/field.hh"

#include <algorithm>

namespace weir::detect::expression {
namespace {

/// An end of the flow: by its role, or by the event's direction.
enum class End : uint8_t { client, server, sender, receiver };

/// The direction in which that end sends.
template <End Which>
Direction sent_by(const Event &event) {
    if (Which == End::client || Which == End::server)
        return Which == End::client ? to_server : to_client;
    return Which == End::sender ? event.direction : opposite(event.direction);
}

template <End Which>
const Address &address(const Event &event) {
    return event.flow->source(sent_by<Which>(event));
}

template <End Which>
Field address_field(std::string_view name) {
    const auto key = [](const Event &event) {
        return event.flow ? key_of({address<Which>(event), event.flow->key.ip_version}) : absent;
    };
    return {name, Type::address, key, absent - 1, {}, {}, address<Which>};
}

template <End Which>
uint64_t port(const Event &event) {
    const Flow *flow = event.flow;
    return flow && flow->key.has_ports() ? flow->source_port(sent_by<Which>(event)) : absent;
}

template <End Which>
uint64_t state(const Event &event) {
    const Flow *flow = event.flow;
    return flow && flow->tracked ? static_cast<uint64_t>(flow->tcp[sent_by<Which>(event)].state)
                                 : absent;
}

template <auto Counts, Direction Way>
uint64_t count(const Event &event) {
    return event.flow ? (event.flow->*Counts)[Way] : absent;
}

template <auto Counts>
uint64_t total(const Event &event) {
    return event.flow ? count<Counts, to_server>(event) + count<Counts, to_client>(event) : absent;
}

template <auto Instant>
uint64_t since(const Event &event) {
    return event.flow ? std::max<Time>(event.time - event.flow->*Instant, 0) : absent;
}

template <auto Member>
uint64_t of_key(const Event &event) {
    return event.flow ? event.flow->key.*Member : absent;
}

template <auto Member>
uint64_t of_event(const Event &event) {
    return static_cast<uint64_t>(event.*Member);
}

/// Without a flow, only a packet's frame can be read.
bool is_decoded(const Event &event) {
    return event.flow && event.packet;
}

bool is_segment(const Event &event) {
    return is_decoded(event) && event.flow->key.protocol == protocol::tcp;
}

template <auto Member>
uint64_t of_packet(const Event &event) {
    return is_decoded(event) ? event.packet->*Member : absent;
}

template <uint8_t Flag>
uint64_t has_flag(const Event &event) {
    return is_segment(event) ? TcpHeader{event.packet->transport}.has(Flag) : absent;
}

template <size_t At>
uint64_t icmp_byte(const Event &event) {
    return is_decoded(event) && event.flow->key.is_icmp() ? event.packet->transport[At] : absent;
}

uint64_t ttl(const Event &event) {
    return is_decoded(event) ? event.packet->ip[event.flow->key.ip_version == 4 ? 8 : 7] : absent;
}

constexpr EventSet with_chunk =
    EventSet(EventKind::data) | EventKind::rexmit | EventKind::close | EventKind::error;
constexpr EventSet with_packet =
    with_chunk | EventKind::packet | EventKind::start | EventKind::state;

bool has_chunk(const Event &event) {
    return with_chunk.meets(event.kind);
}

template <typename Enum>
Field choice(std::string_view name, uint64_t (*key)(const Event &), Enum last, EventSet only = {}) {
    Field field{name, Type::choice, key, static_cast<uint64_t>(last), {}, only};
    for (uint64_t value = 0; value <= field.max; ++value)
        field.names.emplace_back(weir::name_of(static_cast<Enum>(value)), value);
    return field;
}

Field packet_field(std::string_view name, uint64_t (*key)(const Event &), uint64_t max) {
    return {name, max == 1 ? Type::flag : Type::number, key, max, {}, with_packet};
}

Field chunk_field(std::string_view name, uint64_t (*key)(const Event &)) {
    return {name, Type::number, key, absent - 1, {}, with_chunk};
}

std::vector<Field> make_fields() {
    using E = const Event &;
    const Names protocols = {{"tcp", protocol::tcp},
                             {"udp", protocol::udp},
                             {"icmp", protocol::icmp},
                             {"icmp6", protocol::icmp6},
                             {"sctp", protocol::sctp}};
    const Names phases = {{"new", 0}, {"established", 1}, {"closed", 2}};
    return {
        address_field<End::client>("client_ip"),
        address_field<End::server>("server_ip"),
        address_field<End::sender>("src_ip"),
        address_field<End::receiver>("dest_ip"),
        {"client_port", Type::number, port<End::client>, UINT16_MAX},
        {"server_port", Type::number, port<End::server>, UINT16_MAX},
        {"src_port", Type::number, port<End::sender>, UINT16_MAX},
        {"dest_port", Type::number, port<End::receiver>, UINT16_MAX},
        {"proto", Type::number, of_key<&FlowKey::protocol>, UINT8_MAX, protocols},
        {"ip_version", Type::number, of_key<&FlowKey::ip_version>, 6},
        {"vlan", Type::number, [](E e) { return e.flow ? e.flow->key.vlan[0] : absent; }, 4095},
        {"flow_id", Type::number, nullptr},
        {"age", Type::duration, since<&Flow::first_time>},
        {"idle", Type::duration, since<&Flow::last_time>},
        {"pkts", Type::number, total<&Flow::packets>},
        {"pkts_toserver", Type::number, count<&Flow::packets, to_server>},
        {"pkts_toclient", Type::number, count<&Flow::packets, to_client>},
        {"bytes", Type::number, total<&Flow::bytes>},
        {"bytes_toserver", Type::number, count<&Flow::bytes, to_server>},
        {"bytes_toclient", Type::number, count<&Flow::bytes, to_client>},
        {"flow_state", Type::choice,
         [](E e) { return e.flow ? static_cast<uint64_t>(e.flow->phase) : absent; }, 2, phases},
        {"alerted", Type::flag, [](E e) { return e.flow ? e.flow->alerted : absent; }, 1},
        {"blocked", Type::flag,
         [](E e) { return e.flow ? e.flow->blocked || e.flow->blocked_downstream : absent; }, 1},
        {"app_proto", Type::text, nullptr},
        choice("client_state", state<End::client>, TcpState::closed),
        choice("server_state", state<End::server>, TcpState::closed),
        choice("src_state", state<End::sender>, TcpState::closed),
        choice("dest_state", state<End::receiver>, TcpState::closed),

        choice("direction", of_event<&Event::direction>, to_client),
        choice("hook", of_event<&Event::hook>, Hook::receiver),
        choice("anomaly", of_event<&Event::anomaly>, static_cast<Anomaly>(anomaly_count - 1),
               EventSet(EventKind::error) | EventKind::orphan),
        choice(
            "reason",
            [](E e) { return e.kind == EventKind::end ? of_event<&Event::reason>(e) : absent; },
            EndReason::reload, EventKind::end),
        {"signature_id", Type::number, [](E e) { return e.signature ? e.signature->id : absent; },
         UINT32_MAX},
        {"severity", Type::number, [](E e) { return e.signature ? e.signature->severity : absent; },
         UINT32_MAX},
        chunk_field("offset", [](E e) { return has_chunk(e) ? e.chunk.offset : absent; }),
        chunk_field("length", [](E e) { return has_chunk(e) ? e.chunk.bytes.size : absent; }),
        chunk_field("gap", [](E e) { return has_chunk(e) ? e.chunk.gap : absent; }),

        {"frame_length",
         Type::number,
         [](E e) { return e.packet ? e.packet->frame.wire_length : absent; },
         UINT32_MAX,
         {},
         with_packet | EventKind::orphan},
        packet_field("payload_length", of_packet<&Packet::payload_length>, UINT32_MAX),
        packet_field("tunnels", of_packet<&Packet::tunnels>, UINT8_MAX),
        packet_field("ttl", ttl, UINT8_MAX),
        packet_field("icmp_type", icmp_byte<0>, UINT8_MAX),
        packet_field("icmp_code", icmp_byte<1>, UINT8_MAX),
        packet_field(
            "window",
            [](E e) { return is_segment(e) ? TcpHeader{e.packet->transport}.window() : absent; },
            UINT16_MAX),
        packet_field("fin", has_flag<tcp_flag::fin>, 1),
        packet_field("syn", has_flag<tcp_flag::syn>, 1),
        packet_field("rst", has_flag<tcp_flag::rst>, 1),
        packet_field("psh", has_flag<tcp_flag::psh>, 1),
        packet_field("ack", has_flag<tcp_flag::ack>, 1),
        packet_field("urg", has_flag<tcp_flag::urg>, 1),
        packet_field("ece", has_flag<tcp_flag::ece>, 1),
        packet_field("cwr", has_flag<tcp_flag::cwr>, 1),
    };
}

} // namespace

const std::vector<Field> &all_fields() {
    static const std::vector<Field> fields = make_fields();
    return fields;
}

const Field *field_named(std::string_view name) {
    for (const Field &field : all_fields())
        if (field.name == name)
            return &field;
    return nullptr;
}

std::string_view name_of(Type type) {
    static constexpr std::string_view names[] = {"a number", "a duration", "a flag",
                                                 "a name",   "an address", "text"};
    return names[static_cast<size_t>(type)];
}

} // namespace weir::detect::expression
