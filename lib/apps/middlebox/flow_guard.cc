#include "apps/middlebox/flow_guard.hh"

#include "packet/decode/flow_key.hh"
#include "apps/middlebox/drop.hh"

namespace weir::apps::middlebox {
namespace {

/// Neighbour discovery (RFC 4861) and multicast listeners (RFC 3810), without which IPv6 does not
/// work. Their hop limits show that no router has forwarded them.
bool is_neighbour_discovery(const Packet &packet) {
    if (packet.key.ip_version != 6 || !packet.key.is_icmp())
        return false;
    const uint8_t type = packet.transport[0];
    const uint8_t hop_limit = packet.ip[7];
    if (type >= 133 && type <= 136)
        return hop_limit == 255;
    return ((type >= 130 && type <= 132) || type == 143) && hop_limit == 1 &&
           destination_in(packet.ip)[0] == 0xff;
}

bool has_sound_flags(TcpHeader header) {
    using namespace tcp_flag;
    if (header.has(syn))
        return !header.has(fin | rst);
    return header.has(rst) ? !header.has(fin) : header.has(ack);
}

Opening opening_of(const FlowKey &key, uint8_t opener) {
    const size_t size = key.ip_version == 4 ? 4 : 16;
    Opening opening;
    opening[field::protocol] = value_of(key.protocol);
    opening[field::source] = value_of({key.address[opener].data(), size});
    opening[field::destination] = value_of({key.address[opener ^ 1].data(), size});
    opening[field::source_port] = value_of(key.has_ports() ? key.port[opener] : absent);
    opening[field::port] = value_of(key.has_ports() ? key.port[opener ^ 1] : absent);
    const uint64_t type = key.port[opener] + (key.ip_version == 4 ? 0 : icmp6_types);
    opening[field::icmp_type] = value_of(key.is_icmp() ? type : absent);
    return opening;
}

} // namespace

FlowGuard::FlowGuard(const FirewallOptions &settings, const Options &options, FirewallState &state)
    : _settings(settings), _state(state), _decisions(options.flows.capacity),
      _open(0, KeyedHash{options.flows.hash_seed}) {}

void FlowGuard::handle(const Event &event, Control &control) {
    if (control.dropping()) {
        _state.invalid += event.flow == nullptr; // an inline engine drops malformed packets itself
        return;
    }
    const Packet &packet = *event.packet;
    // The decoder sees through MPLS and PPPoE, but the elements that check sides do not.
    const bool is_ethernet = packet.frame.link == link_type::ethernet;
    const Link link = is_ethernet ? read_link(packet.frame.bytes) : Link{};
    Anomaly reason = Anomaly::none;
    if (link.type != 0 && link.ip_version() == 0) {
        reason = check_non_ip(link.type);
    } else if (!event.flow) {
        ++_state.invalid;
        return drop_orphan(packet, control);
    } else if (is_ethernet && link.type == 0) {
        reason = invalid(Anomaly::too_many_layers);
    } else {
        reason = check_ip(event, control);
    }
    if (reason != Anomaly::none)
        drop_because(reason, control);
}

Anomaly FlowGuard::check_non_ip(uint16_t type) {
    ++(type == arp_type ? _state.neighbours : _state.non_ip);
    return type == arp_type || _settings.non_ip ? Anomaly::none : Anomaly::not_ip;
}

Anomaly FlowGuard::check_ip(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    if (packet.frames > 1)
        return invalid(Anomaly::fragment_blocked);
    if (packet.anomaly != Anomaly::none)
        return invalid(packet.anomaly);
    if (is_source_routed(packet))
        return invalid(Anomaly::source_routed);
    if (is_neighbour_discovery(packet)) {
        ++_state.neighbours;
        return Anomaly::none;
    }
    if (!is_icmp_error(packet))
        return check_in_flow(event, control);
    if (!is_related(packet))
        return invalid(Anomaly::no_session);
    ++_state.related;
    return Anomaly::none;
}

Anomaly FlowGuard::check_in_flow(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    const bool is_tcp = packet.key.protocol == protocol::tcp;
    const TcpHeader header{packet.transport};
    if (is_tcp && !has_sound_flags(header))
        return invalid(Anomaly::bad_tcp_flags);
    const bool connects = is_tcp && header.has(tcp_flag::syn) && !header.has(tcp_flag::ack);

    Decision &decision = _decisions[event.slot];
    if (decision.open && decision.generation != _state.generation) {
        const Decision fresh = judge(packet.key, decision.opener);
        if (fresh.action != Action::accept)
            close(decision);
        const FlowKey *open = decision.open;
        decision = fresh;
        decision.open = open;
    }
    if (decision.open) {
        // A SYN from the far end would make a connection that no rule has seen.
        const bool turns_round = connects && packet.sender != decision.opener;
        return enforce(turns_round ? judge(packet.key, packet.sender) : decision, packet, control);
    }

    if (is_tcp && !connects && !_settings.midstream)
        return invalid(Anomaly::no_session);
    // The real sender counts, and not the engine's guess at the client.
    if (decision.generation != _state.generation || decision.opener != packet.sender)
        decision = judge(packet.key, packet.sender);
    const bool is_icmp_reply = packet.key.is_icmp() && event.direction == to_client;
    if (decision.action == Action::accept && !is_icmp_reply) {
        decision.open = &*_open.insert(packet.key).first;
        ++_state.tallies[decision.rule].flows;
    }
    return enforce(decision, packet, control);
}

bool FlowGuard::is_related(const Packet &error) const {
    const std::optional<Quote> quote = read_quote(error);
    if (!quote)
        return false;
    Transport ports{};
    ports.source_port = quote->source_port;
    ports.destination_port = quote->destination_port;
    FlowKey key;
    write_key(key, quote->datagram, ports, {error.key.vlan});
    return _open.count(key) != 0;
}

FlowGuard::Decision FlowGuard::judge(const FlowKey &key, uint8_t opener) {
    const uint32_t at = _state.rules->first_match(opening_of(key, opener), _state.tried);
    const Rule &rule = _state.rules->rules()[at];
    return {nullptr, _state.generation, at, static_cast<uint32_t>(rule.line), rule.action, opener};
}

Anomaly FlowGuard::enforce(const Decision &decision, const Packet &packet, Control &control) {
    FirewallState::Tally &tally = _state.tallies[decision.rule];
    ++tally.packets;
    tally.bytes += packet.frame_bytes;
    ++(decision.action == Action::accept ? _state.accepted : _state.denied);
    if (decision.action == Action::reject)
        _responder.refuse(packet, control);
    return decision.action == Action::accept ? Anomaly::none : Anomaly::denied_by_rule;
}

void FlowGuard::close(Decision &decision) {
    if (decision.open)
        _open.erase(_open.find(*decision.open));
    decision.open = nullptr;
}

void FlowGuard::forget(uint32_t slot) {
    close(_decisions[slot]);
    _decisions[slot] = {};
}

void FlowGuard::describe(uint32_t slot, Fields &fields) const {
    if (const Decision &decision = _decisions[slot]; decision.generation != 0) {
        fields.text("action", name_of(decision.action));
        fields.number("line", decision.line);
    }
}

} // namespace weir::apps::middlebox
