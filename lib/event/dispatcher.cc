#include "event/dispatcher.hh"

#include <algorithm>
#include <utility>

namespace weir {

Dispatcher::Dispatcher(const Options &options, const Plan &plan, Counters &counters)
    : _forests(plan), _counters(counters) {
    for (const Plan::Node &node : plan.nodes()) {
        const NodeId id = _subscribers.size();
        if (node.scope.accepts) {
            _tested_scopes.push_back({id, node.scope});
            _every_scope = _forests.with_scope(_every_scope, id);
        }
        _timer_periods.push_back(node.scope.timer);
        _subscribers.push_back(node.parent == Plan::none ? nullptr
                                                         : node.subscription.make(options));
    }
}

void Dispatcher::admit(FlowRecord &flow, const Packet &first) {
    ForestId forest = Forests::initial;
    for (const auto &[node, scope] : _tested_scopes)
        if (scope.accepts(flow, first))
            forest = _forests.with_scope(forest, node);
    flow.forest = forest;
}

void Dispatcher::dismiss(const Visit &visit) {
    for (const NodeId node : _forests[visit.flow.forest].active)
        _subscribers[node]->forget(visit.slot);
}

void Dispatcher::ignore(FlowRecord &flow, Slot slot) {
    const Forest &before = _forests[flow.forest];
    flow.ignored = true;
    flow.forest = _forests.ignoring(flow.forest);
    const std::vector<NodeId> &staying = _forests[flow.forest].active;
    for (const NodeId node : before.active)
        if (!std::binary_search(staying.begin(), staying.end(), node))
            _subscribers[node]->forget(slot);
}

void Dispatcher::flush() {
    for (const std::unique_ptr<Subscriber> &subscriber : _subscribers)
        if (subscriber)
            subscriber->flush();
}

void Dispatcher::emit_error(Visit &visit, Anomaly anomaly, Direction direction,
                            const Chunk &chunk) {
    ++_counters.anomalies[static_cast<size_t>(anomaly)];
    emit(visit, EventKind::error, Hook::receiver, [&](Event &event) {
        event.anomaly = anomaly;
        event.direction = direction;
        event.chunk = chunk;
    });
}

bool Dispatcher::emit_timer(Visit &visit, NodeId scope) {
    const std::vector<NodeId> &timed = timed_scopes(visit.flow);
    if (std::find(timed.begin(), timed.end(), scope) == timed.end())
        return false;
    run(event_of(visit, EventKind::timer, Hook::receiver), &visit, scope);
    return true;
}

bool Dispatcher::emit_orphan(const Packet &packet) {
    Event event;
    event.kind = EventKind::orphan;
    event.hook = Hook::sender;
    event.anomaly = packet.anomaly;
    event.time = packet.frame.time;
    event.packet = &packet;
    _drop_orphan = false;
    run(event, nullptr, Plan::none);
    return std::exchange(_drop_orphan, false);
}

void Dispatcher::emit_stray_error(Anomaly anomaly, Time time, const Packet *packet) {
    ++_counters.anomalies[static_cast<size_t>(anomaly)];
    Event event;
    event.kind = EventKind::error;
    event.anomaly = anomaly;
    event.time = time;
    event.packet = packet;
    run(event, nullptr, Plan::none);
}

void Dispatcher::run(const Event &event, Visit *visit, NodeId only_scope) {
    const Forest &forest = _forests[visit ? visit->flow.forest : _every_scope];
    _visit = visit;
    _may_drop = event.hook == Hook::sender && event.packet;
    for (const NodeId node : forest.listeners[EventSet::index(event.kind, event.hook)])
        if (only_scope == Plan::none || _forests.scope_of(node) == only_scope)
            call(node, event);
    if (_must_follow_up)
        follow_up(forest, event);
}

void Dispatcher::call(NodeId node, const Event &event) {
    _caller = node;
    _subscribers[node]->handle(event, *this);
}

void Dispatcher::follow_up(const Forest &forest, const Event &cause) {
    // Breadth first: the queue grows as filters below filters raise their own events.
    for (size_t next = 0; next < _raised.size(); ++next) {
        const Raised raised = _raised[next];
        const auto children = forest.children.find(raised.filter);
        if (children != forest.children.end())
            for (const NodeId node : children->second)
                call(node, raised.event);
    }
    _raised.clear();
    _must_follow_up = false;

    Visit *visit = _visit;
    if (std::exchange(_ignore_asked, false))
        ignore(visit->flow, visit->slot);
    for (const Anomaly anomaly : std::exchange(_reported, {})) {
        // Errors about errors are only counted, so that they cannot recur for ever.
        if (!visit || cause.kind == EventKind::error)
            ++_counters.anomalies[static_cast<size_t>(anomaly)];
        else
            emit_error(*visit, anomaly, cause.direction);
    }
}

void Dispatcher::raise(const Event &event) {
    _raised.push_back({_caller, event});
    _raised.back().event.filtered = true;
    _must_follow_up = true;
}

void Dispatcher::report(Anomaly anomaly) {
    _reported.push_back(anomaly);
    _must_follow_up = true;
}

void Dispatcher::drop_packet() {
    if (_may_drop)
        (_visit ? _visit->drop : _drop_orphan) = true;
}

void Dispatcher::block_flow() {
    if (!_visit)
        drop_packet();
    else if (!_visit->ending) // nothing is left to block, and logs must not say otherwise
        _visit->drop = _visit->flow.blocked = true;
}

void Dispatcher::ignore_flow() {
    if (_visit && !_visit->flow.ignored)
        _ignore_asked = _must_follow_up = true;
}

void Dispatcher::paint_flow(uint8_t color) {
    if (_visit) {
        _visit->flow.painted = true;
        _visit->flow.paint = color;
    }
}

void Dispatcher::mark_alerted() {
    if (_visit)
        _visit->flow.alerted = true;
}

bool Dispatcher::dropping() const {
    return _visit ? _visit->drop || _visit->flow.blocked : _drop_orphan;
}

} // namespace weir
