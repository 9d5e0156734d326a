#include "engine/flow/roles.hh"
#include "engine/layers/runtime.hh"
#include "engine/core/lockstep.hh"

namespace weir::engine {

Slot Engine::Core::start_flow(const Packet &packet, uint32_t hash) {
    const bool is_inferred = _options.flows.infers_icmp_client || !packet.key.is_icmp();
    const uint8_t client = is_inferred ? client_end(packet) : packet.sender;
    const Slot slot = add_flow(packet, hash, _arrival ? _arrival_client : client);
    if (_arrival)
        bind(slot);
    _flows[slot].tracked = _options.tcp && packet.key.protocol == protocol::tcp;
    _tenants.add(slot, packet);
    _events.attach_subscribers(_flows[slot], slot, packet);
    return slot;
}

Slot Engine::Core::add_flow(const Packet &packet, uint32_t hash, uint8_t client) {
    if (_flows.full())
        evict_one();
    const Slot slot = _flows.insert(packet.key, hash);
    FlowRecord &flow = _flows[slot];
    flow.first_time = flow.last_time = packet.frame.time;
    flow.client = client;
    ++_counters.flows;
    ++_counters.active;
    _ids.start(slot, flow, _timeline.drift());
    return slot;
}

void Engine::Core::end_flow(Slot slot, EndReason reason) {
    _expiry.remove(slot);
    dispose(slot, reason);
}

/// Ends a flow that is in no timer wheel.
void Engine::Core::dispose(Slot slot, EndReason reason) {
    if (_holds_ends && !_layers) {
        retire(slot, reason);
        _endings.push_back(_retirements[slot]);
    } else {
        end_at_once(slot, reason);
        _flows.erase(slot);
    }
}

/// The caller removes the flow from the table and its timer wheel.
void Engine::Core::end_at_once(Slot slot, EndReason reason) {
    PacketContext context = ending_context(slot);
    if (_holds_ends)
        _endings.push_back({id_of(context.flow, slot), context.time, reason});
    close_streams(context, reason);
    announce_end(context, reason);
}

/// The first half of a flow's end: all that must happen before another flow can have its key.
void Engine::Core::close_streams(PacketContext &context, EndReason reason) {
    FlowRecord &flow = context.flow;
    if (flow.blocked || flow.inspected)
        note_loss(context, reason);
    if (_layers)
        _layers->finish_streams(context);
    else if (flow.tracked)
        _tcp.finish(context);
    if (flow.has_reuse_candidate)
        _reuse_candidates.take(flow, context.slot);
    _tenants.remove(context.slot);
    _ids.end(context.slot, flow, reason, context.time);
}

/// The second half: raises `end`, and frees what subscribers have kept.
void Engine::Core::announce_end(PacketContext &context, EndReason reason) {
    _events.emit(context, EventKind::end, Hook::receiver,
                 [&](Event &event) { event.reason = reason; });
    _events.detach_subscribers(context);
    if (_layers)
        _layers->forget(context);
    cancel_alarms(context.slot);
    --_counters.active;
}

void Engine::Core::cancel_alarms(Slot slot) {
    if (_flows[slot].has_alarms)
        _alarms.cancel_if(slot, [](Alarms::Purpose) { return true; });
}

/// Flows that end together have long left the cache, so those after `slots[at]` are fetched early.
void Engine::Core::prefetch_endings(const std::vector<Slot> &slots, size_t at) const {
    constexpr size_t step = 4;
    if (at + 2 * step < slots.size()) {
        _flows.prefetch(slots[at + 2 * step]);
        _events.prefetch(slots[at + 2 * step]);
    }
    if (at + step < slots.size())
        _events.expect_data(slots[at + step], to_client);
}

void Engine::Core::finish(EndReason reason) {
    act_on(_timeline.conclude());
    if (_layers)
        _layers->finish();
    _decoder.expire(never);
    report_fragment_losses();
    if (_holds_ends) {
        for (const Slot slot : _flows.slots())
            if (!_flows.is_retired(slot))
                end_flow(slot, reason);
        return;
    }
    stop_holding_ends(); // flows may also be waiting for an earlier engine to end them
    const std::vector<Slot> slots = _flows.slots();
    for (size_t at = 0; at < slots.size(); ++at) {
        prefetch_endings(slots, at);
        end_at_once(slots[at], reason);
    }
    _flows.clear();
    _expiry.clear();
}

void Engine::Core::block(Slot slot) {
    _flows[slot].blocked = true;
}

void Engine::Core::ignore(Slot slot) {
    FlowRecord &flow = _flows[slot];
    _events.ignore(flow, slot);
    if (flow.has_streams())
        _tcp.discard(flow);
}

void Engine::Core::report(const Decoder::Losses &losses) {
    for (const auto &[key, sender, reason] : losses) {
        Packet packet{}; // the datagram's bytes are gone
        packet.key = key;
        packet.sender = sender;
        packet.anomaly = reason;
        packet.frame.time = stamp();
        _events.emit_stray_error(reason, stamp(), &packet);
    }
}

} // namespace weir::engine
