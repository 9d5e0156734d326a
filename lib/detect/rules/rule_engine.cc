#include "detect/rules/rule_engine.hh"

#include "detect/rules/packet_fields.hh"

namespace weir::detect::rules {

using Traffic = RuleIndex::Traffic;

LayerRequest RuleEngine::layer_request(const RuleLimits &limits) {
    ParserSettings settings;
    settings.memory = limits.memory;
    return {protocols(), settings, true};
}

RuleEngine::RuleEngine(std::shared_ptr<const RuleIndex> index, std::shared_ptr<HostState> hosts,
                       const Options &options, const RuleLimits &limits, Counters &counters)
    : LayerClient(layer_request(limits).protocols, counters.parsers),
      _detector(std::move(index), std::move(hosts), *this, options, limits, counters),
      _streams(_detector, *this, options, limits, counters),
      _transactions(_detector, _streams,
                    [this](const MatchContext &context) { return decide_leading(context); }),
      _first_directions(options.flows.capacity), _occasions(options.flows.capacity),
      _counters(counters) {
    listen_to_transactions(_transactions);
}

void RuleEngine::handle(const Event &event, Control &control) {
    if (event.kind == EventKind::timer)
        return _streams.on_timer(event, control);
    ++_counters.packets;
    // A datagram is inspected once the parsers have read it.
    if (!event.flow || !layer().parses_datagram(event, *this))
        inspect_packet(event, control);
}

/// Carries out the datagram's rules that pass or change bits, ahead of the rules on its transactions.
/// Returns whether a pass rule has silenced it.
bool RuleEngine::decide_leading(MatchContext context) {
    if (!_led) {
        const Event &event = context.event;
        context.role = role_of(event);
        context.transaction = nullptr;
        inspect(group_for(*event.packet, context.role), context, occasions_of(event, false),
                {RoundPlan::Rules::leading});
        _led = Lead{{}, _match_state.passed};
        for (const Candidate &candidate : _match_state.candidates)
            if (candidate.state == Candidate::State::fired)
                _led->fired.push_back(candidate.rule);
    }
    return _led->passed;
}

void RuleEngine::inspect_packet(const Event &event, Control &control) {
    if (event.flow ? event.flow->blocked : event.packet->ip.empty())
        return;

    // An orphan with an IP header is a piece of a datagram, or has a bad transport header.
    const Direction role = event.flow ? role_of(event) : to_server;
    const MatchContext context{event, control, event.direction, role, event.packet};
    _detector.check_tags(context);
    if (_detector.has_passed(event))
        return;
    const OnceGroups once = occasions_of(event, true);
    if (event.flow)
        inspect_in_flow(context, once);
    else
        inspect(_detector.index().group(event.anomaly == Anomaly::none ? Traffic::fragment
                                                                       : Traffic::other,
                                        to_server, 0),
                context, once);
    for (const Packet *outer = event.packet->outer; outer && !control.dropping();
         outer = outer->outer)
        inspect(group_for(*outer, role), {event, control, event.direction, role, outer}, once);
}

/// The groups of the rules that are evaluated once for each direction, if this packet is theirs.
RuleEngine::OnceGroups RuleEngine::occasions_of(const Event &event, bool uses_up) {
    const RuleIndex &index = _detector.index();
    if (!index.has_once_rules() || (!event.flow && event.anomaly == Anomaly::none))
        return {};
    const RuleGroup &first = index.group(Traffic::first_packet, to_server, 0);
    const RuleGroup &detection = index.group(Traffic::detection, to_server, 0);
    if (!event.flow)
        return {&first};
    // A mark costs a cache miss, so it is used only where the flow's own counts cannot tell.
    const Flow &flow = *event.flow;
    if (std::exchange(_is_reloaded, false))
        _reload_time = event.time;
    const bool is_first = flow.packets[event.direction] <= event.packet->frames;
    // Rules are evaluated ahead of time only for a transaction, which shows its protocol.
    const bool is_detected =
        !detection.empty && (!uses_up || layer().spoken_in(event.slot).confirmed != 0);
    if (!is_detected && flow.first_time > _reload_time)
        return {is_first && !first.empty ? &first : nullptr};
    _has_used_occasions = true;
    Occasions &had = _occasions[event.slot];
    const auto now = static_cast<uint8_t>(_detector.generation() % UINT8_MAX + 1);
    const auto take = [&](uint8_t &mark, const RuleGroup &group) {
        return (uses_up ? std::exchange(mark, now) : mark) != now && !group.empty ? &group
                                                                                  : nullptr;
    };
    const bool may_be_first = is_first || flow.first_time <= _reload_time;
    return {may_be_first ? take(had.first_packet[event.direction], first) : nullptr,
            is_detected ? take(had.detection[event.direction], detection) : nullptr};
}

void RuleEngine::adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner) {
    _detector.adopt(std::move(index), std::move(scanner));
    _is_reloaded = true;
}

void RuleEngine::forget(uint32_t slot) {
    _streams.forget(slot);
    _detector.forget(slot);
    if (_has_used_occasions)
        _occasions[slot] = {};
}

const RuleGroup &RuleEngine::group_for(const Packet &packet, Direction role) const {
    const FlowKey &key = packet.key;
    const Traffic traffic = key.protocol == protocol::tcp   ? Traffic::tcp_segment
                            : key.protocol == protocol::udp ? Traffic::udp
                            : key.is_icmp()                 ? Traffic::icmp
                                                            : Traffic::other;
    return _detector.index().group(traffic, role, key.port[packet.sender ^ (role == to_server)]);
}

void RuleEngine::inspect_in_flow(const MatchContext &context, const OnceGroups &once) {
    const Packet &packet = *context.packet;
    const bool is_tcp = packet.key.protocol == protocol::tcp;
    const RuleGroup &group = group_for(packet, context.role);
    if (once == OnceGroups() &&
        (group.empty ||
         (is_tcp && !group.segments.passes(packet.key, TcpHeader{packet.transport}.flags()))))
        return;
    inspect(group, context, once);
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

void RuleEngine::inspect(const RuleGroup &group, const MatchContext &context,
                         const OnceGroups &once, const RoundPlan &round_plan) {
    const View payload{payload_of(*context.packet)};
    _match_state.clear();
    _match_state.group = &group;
    _detector.begin(_match_state, context);
    for (const RuleGroup *other : once)
        if (other)
            _detector.add_unfiltered(_match_state, *other, context);
    _detector.add_bytes(_match_state, payload.bytes.size);
    _detector.collect(_match_state, group.literals, payload, context);
    if (!group.fields.empty())
        _detector.read_head(_match_state, _head, {0, nullptr, {}, {}, context.packet}, context);
    if (_led && !context.is_outer()) {
        _match_state.passed = _led->passed;
        for (Candidate &candidate : _match_state.candidates)
            if (std::count(_led->fired.begin(), _led->fired.end(), candidate.rule) != 0)
                candidate.state = Candidate::State::fired;
    }
    if (_match_state.active) {
        _views[Buffer::raw] = _views[Buffer::file] = payload;
        _views.head = &_head;
        _detector.decide(_match_state, {{&_views}}, round_plan, context);
    }
}

} // namespace weir::detect::rules
