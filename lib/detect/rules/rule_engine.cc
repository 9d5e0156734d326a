#include "detect/rules/rule_engine.hh"

#include "detect/rules/packet_fields.hh"

namespace weir::detect::rules {

using Traffic = RuleIndex::Traffic;

LayerRequest RuleEngine::layer_request(const RuleLimits &limits) {
    ParserSettings settings;
    settings.memory = limits.memory;
    return {{find_protocol("http"), find_protocol("mime")}, settings, true};
}

RuleEngine::RuleEngine(std::shared_ptr<const RuleIndex> index, std::shared_ptr<Rates> rates,
                       const Options &options, const RuleLimits &limits, Counters &counters)
    : LayerClient(layer_request(limits).protocols, counters.http),
      _detector(std::move(index), std::move(rates), options, limits, counters),
      _streams(_detector, *this, options, limits, counters),
      _first_directions(options.flows.capacity), _counters(counters) {}

void RuleEngine::handle(const Event &event, Control &control) {
    if (event.kind == EventKind::timer)
        return _streams.on_timer(event, control);
    if (event.flow ? event.flow->blocked : event.packet->ip.empty())
        return;

    // An orphan with an IP header is a piece of a datagram, or has a bad transport header.
    const Direction role = event.flow ? role_of(event) : to_server;
    const MatchContext context{event, control, event.direction, role, event.packet};
    if (event.flow)
        inspect_in_flow(context);
    else
        inspect(_detector.index().group(event.anomaly == Anomaly::none ? Traffic::fragment
                                                                       : Traffic::other,
                                        to_server, 0),
                context);
    for (const Packet *outer = event.packet->outer; outer && !control.dropping();
         outer = outer->outer)
        inspect(group_for(*outer, role), {event, control, event.direction, role, outer});
}

void RuleEngine::adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner) {
    _detector.adopt(std::move(index), std::move(scanner));
}

void RuleEngine::forget(uint32_t slot) {
    _streams.forget(slot);
    _detector.forget(slot);
}

const RuleGroup &RuleEngine::group_for(const Packet &packet, Direction role) const {
    const FlowKey &key = packet.key;
    const Traffic traffic = key.protocol == protocol::tcp   ? Traffic::tcp_segment
                            : key.protocol == protocol::udp ? Traffic::udp
                            : key.is_icmp()                 ? Traffic::icmp
                                                            : Traffic::other;
    return _detector.index().group(traffic, role, key.port[packet.sender ^ (role == to_server)]);
}

void RuleEngine::inspect_in_flow(const MatchContext &context) {
    const Packet &packet = *context.packet;
    const bool is_tcp = packet.key.protocol == protocol::tcp;
    const RuleGroup &group = group_for(packet, context.role);
    if (group.empty ||
        (is_tcp && !group.segments.passes(packet.key, TcpHeader{packet.transport}.flags())))
        return;
    inspect(group, context);
    if (!is_tcp)
        _counters.bytes += packet.payload.size;
    else if (_match_state.passed && !packet.payload.empty())
        _streams.pass(context.event.slot, context.direction);
}

/// For protocols other than TCP, Snort takes the first sender for the client. The flow table also
/// considers the ports, so its direction may differ.
Direction RuleEngine::role_of(const Event &event) {
    const Flow &flow = *event.flow;
    if (flow.key.protocol == protocol::tcp)
        return event.direction;
    Direction &first = _first_directions[event.slot];
    if (flow.packets[opposite(event.direction)] == 0)
        first = event.direction;
    return event.direction == first ? to_server : to_client;
}

void RuleEngine::inspect(const RuleGroup &group, const MatchContext &context) {
    const View payload{payload_of(*context.packet)};
    _match_state.clear();
    _match_state.group = &group;
    _detector.begin(_match_state, context);
    _detector.add_bytes(_match_state, payload.bytes.size);
    _detector.collect(_match_state, Buffer::raw, payload, context);
    if (_match_state.active) {
        _views[Buffer::raw] = _views[Buffer::file] = payload;
        _detector.decide(_match_state, {{&_views}}, {}, context);
    }
}

} // namespace weir::detect::rules
