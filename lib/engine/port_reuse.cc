// Decides whether a TCP segment belongs to the flow that has its addresses and ports, or begins the
// next one. docs/flows.md has the rules.
#include "layers/runtime.hh"

namespace weir {
namespace {

/// How long after a new SYN the ends of a blocked connection may clear it away.
constexpr Time clearing_time = 10 * second;
/// A receiver that has taken data acknowledges it sooner than this (RFC 9293 allows half of it).
constexpr Time ack_time = second;

bool is_bare_syn(const Segment &segment) {
    using namespace tcp_flag;
    return (segment.flags & (syn | ack | rst | fin | urg)) == syn && segment.length == 0;
}

/// Whether the flow was blocked at its first packet, which changed only its sender's state.
bool was_refused_outright(const Flow &flow) {
    return (flow.tcp[to_server].state == TcpState::listen) !=
           (flow.tcp[to_client].state == TcpState::listen);
}

/// Whether the packet is the next after the SYN `opening`, in a flow whose other end has never been
/// seen. A SYN whose numbers lie in the old stream does not count, since its receiver would add the
/// new bytes to the old ones.
bool follows_unanswered(const Flow &flow, const Packet &opening, const Packet &packet) {
    const Direction direction = flow.direction_of(packet);
    const TcpEnd &old = flow.tcp[direction];
    const Segment segment(packet);
    const int64_t offset = offset_of(segment.first, old);
    return flow.packets[opposite(direction)] == 0 && packet.sender == opening.sender &&
           !segment.has(tcp_flag::syn) && segment.first == Segment(opening).first &&
           (offset < 0 || static_cast<uint64_t>(offset) > old.length());
}

/// Where only one direction passes here, no answer can confirm a SYN. That is known to be so once
/// the receiver has had time to acknowledge the old bytes.
bool continues_unanswered(const Flow &flow, const Suspect &suspect, const Packet &packet) {
    return follows_unanswered(flow, suspect.packet, packet) && Segment(packet).length != 0 &&
           packet.frame.time - suspect.previous_time >= ack_time;
}

bool is_answer(const Flow &flow, const Packet &opening, const Packet &packet) {
    const Direction direction = flow.direction_of(packet);
    return packet.sender != opening.sender &&
           accepts_new_connection(Segment(opening), Segment(packet), flow.tcp[opposite(direction)],
                                  flow.tcp[direction]);
}

} // namespace

[[gnu::noinline]] void Engine::Core::follow_unusual(Slot slot, Packet &packet, Outcome &outcome) {
    FlowRecord &flow = _flows[slot];
    if (flow.blocked)
        return follow_blocked(slot, packet, outcome);
    if (_options.flows.forwarding && _tcp.verifies(flow))
        return follow_verified(slot, packet, outcome);

    const Segment segment(packet);
    const Fit fit = Connection(flow, flow.direction_of(packet)).fit(segment);
    if (flow.has_suspect) {
        const Packet &suspect = _suspects.of(slot).packet;
        const bool same_sender = suspect.sender == packet.sender;
        // If only the first segment's number was corrupt, the other end's own numbers still fit.
        const TcpEnd &stream = flow.tcp[flow.direction_of(suspect)];
        const bool disowns_start =
            !same_sender && !stream.ack_seen && !is_near(segment.ack, stream.highest);
        if ((fit != Fit::belongs || segment.has(tcp_flag::rst) || disowns_start) &&
            confirms(Segment(suspect), segment, same_sender))
            return follow_unusual(promote_suspect(slot), packet, outcome);
        if (fit == Fit::belongs && same_sender && segment.length != 0)
            _suspects.take(flow, slot);
    }
    if (fit == Fit::belongs)
        return follow(slot, packet, Role::segment, outcome);

    // Inline, a new connection's SYN is never missed.
    if (fit == Fit::suspect && segment.length != 0 && _options.flows.forwarding)
        return follow(slot, packet, Role::refused, outcome);
    const bool may_start = segment.has(tcp_flag::syn) || segment.length != 0;
    if (fit == Fit::suspect && (!may_start || _suspects.has_room())) {
        if (may_start)
            _suspects.keep(flow, slot, packet);
        return follow(slot, packet, Role::out_of_window, outcome);
    }
    supersede(slot, packet, outcome);
}

/// A sender that could end the flow by itself would have its subscribers forget half a match. So a
/// new connection begins only when the other end accepts it.
void Engine::Core::follow_verified(Slot slot, Packet &packet, Outcome &outcome) {
    FlowRecord &flow = _flows[slot];
    if (flow.has_suspect && !may_be_forged(slot, packet)) {
        const Suspect &suspect = _suspects.of(slot);
        if (is_answer(flow, suspect.packet, packet) || continues_unanswered(flow, suspect, packet))
            return follow_unusual(promote_suspect(slot), packet, outcome);
    }
    const Segment segment(packet);
    const Fit fit = Connection(flow, flow.direction_of(packet)).fit(segment);
    if (fit == Fit::belongs)
        return follow(slot, packet, Role::segment, outcome);
    if (fit == Fit::supersedes && is_disposable(flow))
        return supersede(slot, packet, outcome);
    if (segment.length != 0)
        return follow(slot, packet, Role::refused, outcome);
    if (!segment.has(tcp_flag::syn))
        return follow(slot, packet, Role::out_of_window, outcome);
    if (!_suspects.has_room())
        return follow(slot, packet, Role::refused, outcome);
    _suspects.keep(flow, slot, packet);
    follow(slot, packet, fit == Fit::supersedes ? Role::counted : Role::out_of_window, outcome);
}

/// A blocked connection never carries another byte, but its ports may be used again.
void Engine::Core::follow_blocked(Slot slot, Packet &packet, Outcome &outcome) {
    FlowRecord &flow = _flows[slot];
    const Segment segment(packet);
    const TcpEnd &sender = flow.tcp[flow.direction_of(packet)];
    const bool is_new_syn =
        is_bare_syn(segment) && !(sender.saw_start && segment.first == start_of(sender));
    if (is_new_syn && was_refused_outright(flow))
        return supersede(slot, packet, outcome);
    if (is_new_syn && _suspects.has_room()) {
        _suspects.keep(flow, slot, packet);
        return follow(slot, packet, Role::reconnecting, outcome);
    }

    bool clears = false;
    if (flow.has_suspect && !may_be_forged(slot, packet)) {
        const Suspect &suspect = _suspects.of(slot);
        const Packet &opening = suspect.packet;
        if (is_answer(flow, opening, packet) || continues_unanswered(flow, suspect, packet))
            return follow_unusual(promote_suspect(slot), packet, outcome);
        // A server that still has the old connection answers the SYN with an ACK. The client
        // resets it, and its next SYN succeeds (RFC 5961).
        const bool is_challenge = packet.sender != opening.sender;
        const bool is_harmless_ack = segment.flags == tcp_flag::ack &&
                                     (is_challenge || follows_unanswered(flow, opening, packet));
        clears = (is_harmless_ack || segment.has(tcp_flag::rst)) && packet.payload_length == 0 &&
                 packet.frame.time - opening.frame.time < clearing_time;
    }
    follow(slot, packet, clears ? Role::reconnecting : Role::counted, outcome);
}

/// Ends a flow, and starts the next one with this packet.
void Engine::Core::supersede(Slot slot, Packet &packet, Outcome &outcome) {
    const uint32_t hash = _flows[slot].hash;
    end_flow(slot, EndReason::tcp_reuse);
    follow(start_flow(packet, hash), packet, Role::first, outcome);
}

/// Ends a flow as it was before its suspect segment, and starts the next one with that segment.
Slot Engine::Core::promote_suspect(Slot slot) {
    FlowRecord &old = _flows[slot];
    Suspect suspect = _suspects.take(old, slot);
    Packet &packet = suspect.packet;
    old.packets[old.direction_of(packet)] -= packet.frames;
    old.bytes[old.direction_of(packet)] -= packet.frame_bytes;
    if (old.last_time == packet.frame.time)
        old.last_time = suspect.previous_time;

    const uint32_t hash = old.hash;
    end_flow(slot, EndReason::tcp_reuse);
    slot = start_flow(packet, hash);
    Outcome too_late; // the packet has left
    follow(slot, packet, Role::first, too_late);
    _outbox.cancel_edits();
    if (_layers)
        _layers->keep(std::move(suspect));
    return slot;
}

} // namespace weir
