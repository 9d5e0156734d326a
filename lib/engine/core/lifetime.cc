#include "engine/flow/roles.hh"
#include "engine/layers/runtime.hh"
#include "engine/core/lockstep.hh"

namespace weir::engine {

Slot Engine::Core::start_flow(const Packet &packet, uint32_t hash) {
    const Slot slot = add_flow(packet, hash, client_end(packet));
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
    announce_end(slot, reason);
    _flows.erase(slot);
}

/// Ends a flow and frees its state. The caller removes it from the table and its timer wheel.
void Engine::Core::announce_end(Slot slot, EndReason reason) {
    FlowRecord &flow = _flows[slot];
    PacketContext context{flow, slot, stamp()};
    context.ending = true;
    if (flow.blocked || flow.inspected)
        note_loss(context, reason);
    if (_layers)
        _layers->finish_streams(context);
    else if (flow.tracked)
        _tcp.finish(context);
    _events.emit(context, EventKind::end, Hook::receiver,
                 [&](Event &event) { event.reason = reason; });
    _events.detach_subscribers(context);
    if (_layers)
        _layers->forget(context);
    if (flow.has_alarms)
        _alarms.cancel_if(slot, [](Alarms::Purpose) { return true; });
    if (flow.has_reuse_candidate)
        _reuse_candidates.take(flow, slot);
    _tenants.remove(slot);
    _ids.end(slot, flow, reason, context.time);
    --_counters.active;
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
    const std::vector<Slot> slots = _flows.slots();
    for (size_t at = 0; at < slots.size(); ++at) {
        prefetch_endings(slots, at);
        announce_end(slots[at], reason);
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
