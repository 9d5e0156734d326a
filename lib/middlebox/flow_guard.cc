#include "middlebox/flow_guard.hh"

#include "decode/flow_key.hh"

namespace weir::middlebox {
namespace {

/// Neighbour discovery (RFC 4861) and multicast listeners (RFC 3810), without which IPv6 does not
/// work. Their hop limits show that no router has forwarded them.
bool is_neighbourly(const Packet &packet) {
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
    : _settings(settings), _state(state), _rulings(options.flows.capacity),
      _open(0, KeyedHash{options.flows.hash_seed}) {}

void FlowGuard::handle(const Event &event, Control &control) {
    if (!control.dropping() && !passes(event, control))
        control.drop_packet();
}

bool FlowGuard::passes(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    // The decoder sees through MPLS and PPPoE, but the elements that check sides do not.
    if (packet.frame.link == link_type::ethernet) {
        const Link link = read_link(packet.frame.bytes);
        if (link.ip_version() == 0)
            return passes_non_ip(link.type);
    }
    if (!event.flow || packet.frames > 1 || packet.anomaly != Anomaly::none ||
        is_source_routed(packet))
        return refuse_invalid();
    if (is_neighbourly(packet)) {
        ++_state.neighbours;
        return true;
    }
    if (!is_icmp_error(packet))
        return passes_in_flow(event, control);
    if (!is_related(packet))
        return refuse_invalid();
    ++_state.related;
    return true;
}

bool FlowGuard::passes_non_ip(uint16_t type) {
    if (type == 0)
        return refuse_invalid();
    ++(type == arp_type ? _state.neighbours : _state.non_ip);
    return type == arp_type || _settings.non_ip;
}

bool FlowGuard::passes_in_flow(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    const bool is_tcp = packet.key.protocol == protocol::tcp;
    const TcpHeader header{packet.transport};
    if (is_tcp && !has_sound_flags(header))
        return refuse_invalid();
    const bool connects = is_tcp && header.has(tcp_flag::syn) && !header.has(tcp_flag::ack);

    Ruling &ruling = _rulings[event.slot];
    if (ruling.open && ruling.edition != _state.edition) {
        const Ruling fresh = judge(packet.key, ruling.opener);
        if (fresh.action != Action::accept)
            close(ruling);
        const FlowKey *open = ruling.open;
        ruling = fresh;
        ruling.open = open;
    }
    if (ruling.open) {
        // A SYN from the far end would make a connection that no rule has seen.
        const bool turns_round = connects && packet.sender != ruling.opener;
        return enforce(turns_round ? judge(packet.key, packet.sender) : ruling, packet, control);
    }

    if (is_tcp && !connects && !_settings.midstream)
        return refuse_invalid();
    // The real sender counts, and not the engine's guess at the client.
    if (ruling.edition != _state.edition || ruling.opener != packet.sender)
        ruling = judge(packet.key, packet.sender);
    const bool is_icmp_reply = packet.key.is_icmp() && event.direction == to_client;
    if (ruling.action == Action::accept && !is_icmp_reply) {
        ruling.open = &*_open.insert(packet.key).first;
        ++_state.tallies[ruling.rule].flows;
    }
    return enforce(ruling, packet, control);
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

FlowGuard::Ruling FlowGuard::judge(const FlowKey &key, uint8_t opener) {
    const uint32_t at = _state.rules->first_match(opening_of(key, opener), _state.tried);
    const Rule &rule = _state.rules->rules()[at];
    return {nullptr, _state.edition, at, static_cast<uint32_t>(rule.line), rule.action, opener};
}

bool FlowGuard::enforce(const Ruling &ruling, const Packet &packet, Control &control) {
    FirewallState::Tally &tally = _state.tallies[ruling.rule];
    ++tally.packets;
    tally.bytes += packet.frame_bytes;
    ++(ruling.action == Action::accept ? _state.accepted : _state.denied);
    if (ruling.action == Action::reject)
        _responder.refuse(packet, control);
    return ruling.action == Action::accept;
}

void FlowGuard::close(Ruling &ruling) {
    if (ruling.open)
        _open.erase(_open.find(*ruling.open));
    ruling.open = nullptr;
}

void FlowGuard::forget(uint32_t slot) {
    close(_rulings[slot]);
    _rulings[slot] = {};
}

void FlowGuard::describe(uint32_t slot, Fields &fields) const {
    if (const Ruling &ruling = _rulings[slot]; ruling.edition != 0) {
        fields.text("action", name_of(ruling.action));
        fields.number("line", ruling.line);
    }
}

} // namespace weir::middlebox
