#include "engine/layers/runtime.hh"

#include "engine/tcp/connection.hh"

namespace weir::engine {

/// Call when a blocked or inspected flow ends.
void Engine::Core::note_loss(PacketContext &context, EndReason reason) {
    if (reason == EndReason::timeout && must_be_kept(context.flow))
        remember(context.flow);
    // The next graph reads on from mid-stream, so a match that spans the swap is not found.
    if (reason == EndReason::reload && !context.flow.blocked && must_be_kept(context.flow) &&
        has_stream_bytes(context.flow) && context.flow.phase != Phase::closed)
        _events.emit_error(context, Anomaly::state_evicted, to_server);
}

void Engine::Core::remember(const FlowRecord &flow) {
    if (flow.tracked)
        _lost->add_connection(flow.key);
    if (flow.blocked)
        _lost->add_block(flow.key, flow.tracked ? never : _expiry.final_deadline(flow));
}

void Engine::Core::hand_over() {
    for (const Slot slot : _flows.slots())
        if (_flows[slot].blocked && !_flows.is_retired(slot))
            remember(_flows[slot]);
}

// A SYN from one end proves nothing, since an open connection ignores it and goes on. A new
// connection between the same ports shows a SYN from each end before any other segment.
bool Engine::Core::check_resumption(PacketContext &context, bool is_first) {
    FlowRecord &flow = context.flow;
    if (flow.blocked)
        return false;
    if (flow.tracked) {
        if (saw_handshake(flow) ||
            TcpHeader{context.packet->transport}.has(tcp_flag::syn | tcp_flag::rst))
            return false;
    } else if (!is_first) {
        return false;
    }

    const bool was_blocked = _lost->take_block(flow.key, context.time);
    const bool was_lost = flow.tracked && _lost->has_connection(flow.key);
    if (was_blocked || (was_lost && _options.flows.forwarding))
        context.drop = flow.blocked = true;
    return flow.blocked || (was_lost && is_first);
}

} // namespace weir::engine
