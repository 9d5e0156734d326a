#include <algorithm>

#include "engine/event/dispatcher.hh"

namespace weir::engine {
namespace {
/// The most periods that a timer fires for when the clock jumps. The rest are skipped, so that a
/// timestamp that is years ahead cannot stall the engine.
constexpr Time max_catch_up = 1000;
} // namespace

void Dispatcher::attach_subscribers(FlowRecord &flow, Slot slot, const Packet &first) {
    for (const auto &[node, scope] : _tested_scopes)
        if (scope.accepts(flow, first))
            _changes.push_back({node, true});
    const std::optional<ForestId> joined = _changes.empty() ? Forests::initial : join_scopes();
    const ForestId forest = joined.value_or(Forests::initial);
    flow.forest = forest;
    flow.inspected = _forests.needs(forest).inspects;
    _forests.hold(forest);
    for (const NodeId scope : _forests[forest].timed_scopes())
        start_timer(slot, scope, _forests.trees()[scope].period);
    if (joined)
        return;
    // The flow is not in its scopes, so they can hear of this only as an error outside any flow.
    flow.blocked = _drop_orphan = _is_inline;
    emit_stray_error(Anomaly::subscription_limit, first.frame.time, &first);
    _drop_orphan = false;
}

/// The forest of a new flow, whose scopes are in `_changes`. Empty if there is no room for it.
std::optional<ForestId> Dispatcher::join_scopes() {
    const std::optional<ForestId> forest = _forests.changing(Forests::initial, _changes);
    _changes.clear();
    return forest;
}

void Dispatcher::detach_subscribers(const PacketContext &context) {
    const Forest &forest = _forests[context.flow.forest];
    for (const NodeId node : forest.stateful_subscribers())
        subscriber(node).forget(context.slot);
    for (const NodeId node : _stateful_nodes)
        subscriber(node).forget(context.slot);
    if (forest.needs().history != 0)
        _parts.histories.erase(context.slot);
    _repeated_alerts.forget(context.slot);
    _forests.release(context.flow.forest);
}

void Dispatcher::restart_streams(const PacketContext &context) {
    const Forest &forest = _forests[context.flow.forest];
    for (NodeId id = 0; id < _forests.trees().size(); ++id) {
        const Trees::Node &node = _forests.trees()[id];
        if (!node.is_scope() && forest.is_active(id) &&
            (node.root_events | node.also).meets(EventKind::data))
            node.subscriber->restart(context.slot);
    }
    _repeated_alerts.restart(context.slot);
}

void Dispatcher::ignore(FlowRecord &flow, Slot slot) {
    flow.ignored = true;
    move(flow, slot, _forests.ignoring(flow.forest));
}

void Dispatcher::change(NodeId node, bool on) {
    if (!_context || node >= _forests.trees().size())
        return;
    _changes.push_back({node, on});
    _must_follow_up = true;
}

/// Applies either all changes that one event's subscribers asked for or none, so that a swap of two
/// subscribers never leaves the flow with neither.
void Dispatcher::apply_changes(FlowRecord &flow, Slot slot) {
    const std::optional<ForestId> forest = _forests.changing(flow.forest, _changes);
    const bool subscribes = std::any_of(_changes.begin(), _changes.end(),
                                        [](const Forests::Change &change) { return change.on; });
    _changes.clear();
    if (forest)
        move(flow, slot, *forest);
    else if (subscribes)
        report_uninspected(Anomaly::subscription_limit);
    else
        report(Anomaly::subscription_limit);
}

void Dispatcher::move(FlowRecord &flow, Slot slot, ForestId to) {
    const ForestId from = flow.forest;
    if (to == from)
        return;
    const Forest &before = _forests[from];
    const Forest &after = _forests[to];
    flow.forest = to;
    flow.inspected = after.needs().inspects;
    _forests.hold(to);
    _forests.release(from);

    for (const NodeId node : before.stateful_subscribers())
        if (!after.is_active(node))
            subscriber(node).forget(slot);
    if (flow.has_alarms)
        _parts.alarms.cancel_if(slot, [&](Alarms::Purpose purpose) {
            return purpose.kind == Alarms::Purpose::timer && !after.is_active(purpose.index);
        });
    for (const NodeId scope : after.timed_scopes())
        if (!before.is_active(scope))
            start_timer(slot, scope, _forests.trees()[scope].period);
    if (before.needs().history != 0 && after.needs().history == 0)
        _parts.histories.erase(slot);
}

/// The delay, a multiple of `span` and at least one `span`, after which a periodic timer has only
/// `rings` periods left before `_horizon`.
Time Dispatcher::catch_up_delay(Time span, Time rings) const {
    return std::max<Time>((_horizon - _parts.clock) / span - rings + 1, 1) * span;
}

void Dispatcher::start_timer(Slot slot, NodeId node, Time span) {
    _parts.alarms.set({slot, {Alarms::Purpose::timer, node}},
                      _parts.clock + catch_up_delay(span, max_catch_up));
}

void Dispatcher::set_timer(Time span) {
    if (!_context || _context->ending)
        return;
    // A subscriber may not set its timer again, and then this one must fire on time. So periods are
    // skipped only after it has set the timer many times during one jump of the clock.
    constexpr Time always_exact = 100;
    const Alarms::Alarm alarm{_context->slot, {Alarms::Purpose::timer, _caller}};
    span = std::clamp(span, microsecond, never - 1);
    if (const Time late = catch_up_delay(span, max_catch_up - always_exact);
        late != span && ++_series[alarm] > always_exact)
        span = late;
    _parts.alarms.set(alarm, _parts.clock + span);
}

void Dispatcher::cancel_timer() {
    if (_context && _context->flow.has_alarms)
        _parts.alarms.cancel_if(_context->slot, [&](Alarms::Purpose purpose) {
            return purpose.kind == Alarms::Purpose::timer && purpose.index == _caller;
        });
}

} // namespace weir::engine
