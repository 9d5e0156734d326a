#include "engine/event/dispatcher.hh"

#include <utility>

namespace weir::engine {

Dispatcher::Dispatcher(const Options &options, const Plan &plan, const Services &services)
    : _parts(services), _is_inline(options.flows.forwarding), _forest_memory(options.forest_memory),
      _forests(Trees(options, plan), _forest_memory, services.counters),
      _labels(options.flows.capacity) {
    index(plan);
}

/// Lists the nodes that need more than their place in a forest.
void Dispatcher::index(const Plan &plan) {
    _tested_scopes.clear();
    _stateful_nodes.clear();
    _hot_states.clear();
    for (NodeId id = 0; id < plan.nodes().size(); ++id) {
        const Plan::Node &node = plan.nodes()[id];
        if (node.scope.accepts) {
            _tested_scopes.push_back({id, node.scope});
            _changes.push_back({id, true});
        }
        if (node.subscription.keeps_state)
            _stateful_nodes.push_back(id);
        if (const Subscriber *subscriber = peer(id); subscriber && subscriber->hot_state().first)
            _hot_states.emplace_back(subscriber->hot_state(), subscriber);
    }
    _every_scope = join_scopes().value_or(Forests::initial);
    _forests.hold(_every_scope);
}

void Dispatcher::flush() {
    for (NodeId node = 0; node < _forests.trees().size(); ++node)
        if (Subscriber *subscriber = peer(node))
            subscriber->flush();
}

void Dispatcher::tick(Time stamp, bool is_last) {
    std::vector<Subscriber *> all;
    for (NodeId node = 0; node < _forests.trees().size(); ++node)
        if (Subscriber *subscriber = peer(node))
            all.push_back(subscriber);
    for (Subscriber *subscriber : all)
        subscriber->on_tick({_parts.clock, stamp, is_last, _parts.counters, all});
}

void Dispatcher::emit_error(PacketContext &context, Anomaly anomaly, Direction direction,
                            const Chunk &chunk) {
    count(anomaly);
    emit(context, EventKind::error, Hook::receiver, [&](Event &event) {
        event.anomaly = anomaly;
        event.direction = direction;
        event.chunk = chunk;
    });
}

void Dispatcher::emit(PacketContext &context, const Notice &notice) {
    const bool is_error = notice.anomaly != Anomaly::none;
    if (is_error)
        count(notice.anomaly);
    emit(context, is_error ? EventKind::error : EventKind::layer, notice.hook, [&](Event &event) {
        event.anomaly = notice.anomaly;
        event.detail = notice.detail;
    });
}

void Dispatcher::emit_postponed(PacketContext &context) {
    for (const Notice &notice : _postponed)
        emit(context, notice);
    _postponed.clear();
}

bool Dispatcher::emit_strays(const Packet &packet) {
    for (const auto &[detail, hook, anomaly] : _postponed) {
        Event event;
        event.kind = anomaly == Anomaly::none ? EventKind::layer : EventKind::error;
        event.hook = hook;
        event.anomaly = anomaly;
        event.time = packet.frame.time;
        event.packet = &packet;
        event.detail = detail;
        if (anomaly != Anomaly::none) {
            count(anomaly);
            _drop_orphan |= _is_inline; // no flow has read the packet
        }
        run(event, nullptr, _every_scope);
    }
    _postponed.clear();
    return std::exchange(_drop_orphan, false);
}

void Dispatcher::emit_timer(PacketContext &context, NodeId node, Time now) {
    const Event event = event_of(context, EventKind::timer, Hook::receiver);
    const Trees &trees = _forests.trees();
    if (std::exchange(_horizon, now) != now)
        _series.clear();
    enter(event, &context, context.flow.forest);
    if (trees[node].is_scope()) {
        start_timer(context.slot, node, trees[node].period);
        _forest->listeners(event.kind, event.hook).for_each(event, [&](const Listener &listener) {
            if (trees[listener.node].scope == node)
                call(listener, event);
        });
    } else {
        call(trees.listener(node), event);
    }
    follow_up();
}

bool Dispatcher::emit_late(PacketContext *context, const LateEvent &late) {
    Event event = context ? event_of(*context, EventKind::packet, Hook::sender) : Event{};
    event.hook = Hook::sender;
    event.time = late.time;
    event.packet = late.packet;
    event.signature = late.signature;
    event.match_end = no_offset;
    event.detail = late.detail;
    _drop_orphan = !context && late.dropped;
    enter(event, context, context ? context->flow.forest : _every_scope);
    _caller = late.filter;
    raise_on(late.branch, event);
    follow_up();
    return std::exchange(_drop_orphan, false) || (context && context->drop);
}

bool Dispatcher::emit_orphan(const Packet &packet) {
    Event event;
    event.kind = EventKind::orphan;
    event.hook = Hook::sender;
    event.anomaly = packet.anomaly;
    event.time = packet.frame.time;
    event.packet = &packet;
    // A frame that is not IP, such as ARP, is no error. Any other frame that cannot be decoded is
    // dropped inline, because its receiver may still be able to read it.
    const bool is_malformed = packet.anomaly != Anomaly::none && packet.anomaly != Anomaly::not_ip;
    _drop_orphan = is_malformed && _is_inline;
    run(event, nullptr, _every_scope);
    if (is_malformed)
        emit_stray_error(packet.anomaly, packet.frame.time, &packet);
    return std::exchange(_drop_orphan, false);
}

void Dispatcher::emit_stray_error(Anomaly anomaly, Time time, const Packet *packet) {
    if (anomaly != Anomaly::not_ip) // the engine counts all of those, whether reported or not
        count(anomaly);
    Event event;
    event.kind = EventKind::error;
    event.anomaly = anomaly;
    event.time = time;
    event.packet = packet;
    run(event, nullptr, _every_scope);
}

void Dispatcher::emit_dropped(Anomaly reason, Time time, const Packet *packet) {
    _drop_orphan = true;
    emit_stray_error(reason, time, packet);
    _drop_orphan = false;
}

bool Dispatcher::is_of_ignored_side(const Event &event, const FlowRecord &flow) {
    return (flow.ignored_sides >> event.direction & 1) != 0 && event.kind != EventKind::start &&
           event.kind != EventKind::end;
}

void Dispatcher::follow_up() {
    // Breadth first: the queue grows as filters below filters raise their own events.
    for (size_t next = 0; next < _raised.size(); ++next) {
        const Raised raised = _raised[next];
        call(*raised.children, raised.event);
    }
    _raised.clear();
    if (_arena.used() != 0)
        _arena.reset();

    PacketContext *context = _context;
    const Event &cause = *_cause;
    if (!_changes.empty())
        apply_changes(context->flow, context->slot);
    if (std::exchange(_ignore_asked, false))
        ignore(context->flow, context->slot);
    _must_follow_up = false;
    // An error may lead to another one, but no further, so that they cannot recur for ever.
    const unsigned depth = _error_depth;
    _error_depth += cause.kind == EventKind::error;
    for (const Anomaly anomaly : std::exchange(_reported, {})) {
        if (depth != 0 || (cause.kind == EventKind::error && cause.anomaly == anomaly))
            count(anomaly);
        else if (context)
            emit_error(*context, anomaly, cause.direction);
        else
            emit_stray_error(anomaly, cause.time, cause.packet);
    }
    _error_depth = depth;
}

void Dispatcher::raise_on(uint32_t branch, const Event &event) {
    const Listeners *children = _forest->children(_caller, branch);
    if (!children)
        return;
    if (event.signature && _cause->kind == EventKind::data &&
        _repeated_alerts.is_repeat(_context->flow, _context->slot, _caller, event))
        return;
    enqueue(*children, event, false);
}

void Dispatcher::raise_stream(uint32_t branch, const Event &event) {
    if (const Listeners *readers = _forest->readers(_caller, branch))
        enqueue(*readers, event, true);
}

void Dispatcher::enqueue(const Listeners &children, const Event &event, bool streamed) {
    _raised.push_back({&children, event});
    _raised.back().event.filtered = true;
    _raised.back().event.streamed = streamed;
    _must_follow_up = true;
}

bool Dispatcher::stream_wanted(uint32_t branch) const {
    return _forest->readers(_caller, branch) != nullptr;
}

Arena &Dispatcher::arena() {
    _must_follow_up = true;
    return _arena;
}

bool Dispatcher::act_for(NodeId node) {
    if (node >= _forests.trees().size() || !_forest->is_active(node))
        return false;
    _caller = node;
    return true;
}

bool Dispatcher::wanted(uint32_t branch) const {
    return _forest->children(_caller, branch) != nullptr;
}

void Dispatcher::report(Anomaly anomaly) {
    _reported.push_back(anomaly);
    _must_follow_up = true;
}

Subscriber *Dispatcher::peer(NodeId node) const {
    return node < _forests.trees().size() ? _forests.trees()[node].subscriber.get() : nullptr;
}

} // namespace weir::engine
