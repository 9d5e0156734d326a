// Follows the flows that an earlier engine has found. That engine decides where each starts and
// ends. Its word that a flow has ended may come after the first packets of the next one.
#include "engine/layers/runtime.hh"

namespace weir::engine {

/// For a packet whose upstream flow is new here. `slot` holds the flow that has its key now, if any.
/// Returns the slot in which the packet is to be followed.
[[gnu::noinline]] Slot Engine::Core::make_way(Slot slot, const Packet &packet) {
    // The earlier engine has given its slot to another flow, so it must have evicted this one.
    if (const FlowId evicted = binding_of(_arrival->flow).upstream; evicted != _arrival->flow) {
        const bool is_same = bound_slot(evicted) == slot;
        end_classified({evicted, stamp(), EndReason::forced}, {}, {});
        slot = is_same ? no_slot : slot;
    }
    _arrival_client = packet.sender ^ _arrival->direction;
    // Both engines have kept the SYN of a reuse candidate, and will start the new flow from it.
    if (slot == no_slot || _flows[slot].has_reuse_candidate)
        return slot;
    _expiry.remove(slot);
    retire(slot, EndReason::tcp_reuse);
    return no_slot;
}

void Engine::Core::bind(Slot slot) {
    const Classification &known = *std::exchange(_arrival, nullptr);
    binding_of(known.flow) = {known.flow, id_of(_flows[slot], slot)};
    _ids.replace(slot, known.flow_id);
    _events.label_as(_flows[slot], slot, known.app_proto, known.former_app_proto);
}

void Engine::Core::end_classified(const Ending &ending, std::string_view app_proto,
                                  std::string_view former_app_proto) {
    const Slot slot = bound_slot(ending.flow);
    if (slot == no_slot)
        return;
    binding_of(ending.flow) = {};
    _events.label_as(_flows[slot], slot, app_proto, former_app_proto);
    if (!_flows.is_retired(slot)) {
        _expiry.remove(slot);
        retire(slot, ending.reason);
    }
    _retirements[slot].time = ending.time;
    _retirements[slot].reason = ending.reason;
    if (_holds_ends)
        _endings.push_back(_retirements[slot]);
    else
        release(slot);
}

} // namespace weir::engine
