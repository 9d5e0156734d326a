#include <cmath>

#include "engine/layers/runtime.hh"

namespace weir::engine {

uint64_t Engine::Core::buffered() const {
    return _counters.history_memory + _decoder.fragment_memory() +
           _reassembler.backlogs().memory() + _tcp.retention().memory();
}

void Engine::Core::shed(uint64_t bytes, uint64_t reserve) {
    const uint64_t goal = buffered() - std::min(bytes, buffered());
    // Evict down to the reserve first, and then down to zero. Each pass runs twice, because
    // flushing out-of-order data can grow the history buffers.
    for (const uint64_t kept : {reserve, reserve, uint64_t{0}, uint64_t{0}}) {
        const auto limit_for = [&](uint64_t memory) {
            const uint64_t excess = buffered() - std::min(goal, buffered());
            return std::max(memory - std::min(excess, memory), kept);
        };
        for (uint64_t lost = _histories.shrink_to(limit_for(_counters.history_memory)); lost != 0;
             --lost)
            _events.emit_stray_error(Anomaly::history_limit, stamp(), nullptr);

        _tcp.retention().shrink_to(limit_for(_tcp.retention().memory()));
        _decoder.shrink_fragments(limit_for(_decoder.fragment_memory()));
        report_fragment_losses();

        // An inline chain never skips a hole. The lowered limit stays in force instead, so that
        // further out-of-order segments are dropped.
        _reassembler.limit_memory(limit_for(_reassembler.backlogs().memory()));
        if (_options.flows.forwarding) {
            _reassembler.limit_memory(std::max(_reassembler.memory_limit(), reserve));
            return;
        }
        reclaim_memory();
        if (_layers)
            _layers->process_released();
        relax();
    }
}

void Engine::Core::relax() {
    _reassembler.limit_memory(UINT64_MAX);
}

void Engine::Core::reclaim_memory() {
    while (const auto eviction_victim = _tcp.eviction_victim()) {
        PacketContext context{_flows[eviction_victim->slot], eviction_victim->slot, stamp()};
        _tcp.evict_backlog(context, eviction_victim->direction);
    }
}

void Engine::Core::evict(double share_of_flows) {
    const double flows = std::ceil(share_of_flows * static_cast<double>(_counters.active));
    for (auto left = static_cast<uint64_t>(flows); left != 0; --left)
        evict_one();
}

void Engine::Core::evict_one() {
    if (const Slot retired = oldest_retired(); retired != no_slot)
        return release(retired);
    ++_counters.evicted;
    const Slot slot = _expiry.victim();
    FlowRecord &flow = _flows[slot];
    if (flow.blocked || must_be_kept(flow))
        remember(flow);
    // A flow that is past its timeout has probably ended. If not, it is reported when it resumes.
    const bool is_dormant = stamp() >= _expiry.deadline(flow);
    const bool is_being_read = _events.needs(flow).events.meets(EventKind::data) &&
                               has_stream_bytes(flow) && flow.phase != Phase::closed;
    if (is_being_read && !is_dormant) {
        PacketContext context = ending_context(slot);
        _events.emit_error(context, Anomaly::flow_evicted, to_server);
    }
    _expiry.remove(slot);
    end_at_once(slot, EndReason::forced);
    _flows.erase(slot);
}

void Engine::Core::freeze_table(bool frozen, uint64_t least) {
    _flows.limit_slots(frozen ? std::max<uint64_t>({_flows.slots_used(), least, 1}) : UINT32_MAX);
}

} // namespace weir::engine
