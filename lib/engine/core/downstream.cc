// A function behind the chain, such as Snort, judges a packet after the engine has gone on, and
// perhaps after its flow has ended. So that flow is only *retired*: it leaves the index, and keeps
// its record until it is released.
#include "engine/layers/runtime.hh"

namespace weir::engine {

/// The flow must be in no timer wheel.
void Engine::Core::retire(Slot slot, EndReason reason) {
    PacketContext context = ending_context(slot);
    close_streams(context, reason);
    cancel_alarms(slot);
    _flows.retire(slot);
    _retired.insert(slot, 0);
    _retirements[slot] = {id_of(context.flow, slot), context.time, reason};
}

Slot Engine::Core::oldest_retired() {
    Tick queue = 0;
    return _retired.first(queue, 0);
}

void Engine::Core::release(Slot slot) {
    PacketContext context = ending_context(slot);
    context.time = _retirements[slot].time;
    _retired.erase(slot);
    announce_end(context, _retirements[slot].reason);
    _flows.erase(slot);
}

void Engine::Core::stop_holding_ends() {
    _holds_ends = false;
    _endings = {};
    for (Slot slot; (slot = oldest_retired()) != no_slot;)
        release(slot);
}

bool Engine::Core::raise(const LateEvent &event) {
    const Slot slot = event.flow ? _flows.find(*event.flow) : no_slot;
    if (slot == no_slot)
        return _events.emit_late(nullptr, event);
    FlowRecord &flow = _flows[slot];
    PacketContext context{flow, slot, event.time, nullptr, event.direction, event.dropped};
    context.ending = _flows.is_retired(slot) || !event.can_block;
    context.can_block = event.can_block && (event.packet || !_flows.is_retired(slot));
    flow.alerted = flow.alerted || event.signature;
    const bool drop = _events.emit_late(&context, event);
    if (flow.ignored && flow.has_streams())
        _tcp.discard(flow);
    return drop;
}

} // namespace weir::engine
