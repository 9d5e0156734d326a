#include "rules/rule_engine.hh"

#include "rules/packet_fields.hh"

namespace weir::rules {

using Traffic = RuleIndex::Traffic;

RuleEngine::RuleEngine(std::shared_ptr<const RuleIndex> index, std::shared_ptr<Rates> rates,
                       const Options &options, const RuleLimits &limits, Counters &counters)
    : _detector(std::move(index), std::move(rates), options, limits, counters),
      _streams(_detector, options, limits, counters, counters.http),
      _first_directions(options.flows.capacity), _counters(counters) {}

void RuleEngine::handle(const Event &event, Control &control) {
    if (event.kind == EventKind::packet)
        inspect_packet(event, control);
    else if (event.flow)
        _streams.handle(event, control);
    else if (event.anomaly == Anomaly::none) // a fragment
        inspect(_detector.index().group(Traffic::fragment, to_server, 0), to_server, event,
                control);
}

void RuleEngine::adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner) {
    _detector.adopt(std::move(index), std::move(scanner));
}

void RuleEngine::forget(uint32_t slot) {
    _streams.forget(slot);
    _detector.forget(slot);
}

void RuleEngine::inspect_packet(const Event &event, Control &control) {
    const Flow &flow = *event.flow;
    const FlowKey &key = flow.key;
    const bool is_tcp = key.protocol == protocol::tcp;
    const Traffic traffic = is_tcp                          ? Traffic::tcp_segment
                            : key.protocol == protocol::udp ? Traffic::udp
                            : key.is_icmp()                 ? Traffic::icmp
                                                            : Traffic::other;
    const Direction role = is_tcp ? event.direction : role_of(event);
    const uint16_t server_port =
        flow.destination_port(role == event.direction ? to_server : to_client);
    const RuleGroup &group = _detector.index().group(traffic, role, server_port);
    if (group.empty || flow.blocked ||
        (is_tcp && !group.segments.passes(key, TcpHeader{event.packet->transport}.flags())))
        return;
    inspect(group, role, event, control);
    if (!is_tcp)
        _counters.bytes += event.packet->payload.size;
    else if (_inquiry.passed && !event.packet->payload.empty())
        _streams.pass(event.slot, event.direction);
}

/// Snort takes the first sender for the client, where the flow table also goes by the ports.
Direction RuleEngine::role_of(const Event &event) {
    const Flow &flow = *event.flow;
    Direction &first = _first_directions[event.slot];
    if (flow.packets[opposite(event.direction)] == 0)
        first = event.direction;
    return event.direction == first ? to_server : to_client;
}

void RuleEngine::inspect(const RuleGroup &group, Direction role, const Event &event,
                         Control &control) {
    const Occasion occasion{event, control, event.direction, role, event.packet};
    const View payload{payload_of(*event.packet)};
    _inquiry.group = &group;
    _inquiry.candidates.clear();
    _inquiry.passed = false;
    _detector.begin(_inquiry, occasion);
    _detector.earn(_inquiry, payload.bytes.size);
    _detector.collect(_inquiry, Buffer::raw, payload, occasion);
    if (_inquiry.active) {
        _views[Buffer::raw] = _views[Buffer::file] = payload;
        _detector.decide(_inquiry, {_views}, Detector::Purpose::certain, occasion);
    }
    _detector.settle(_inquiry);
}

} // namespace weir::rules
