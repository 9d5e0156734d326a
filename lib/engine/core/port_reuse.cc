// Decides whether a TCP segment belongs to the flow that has its addresses and ports, or begins the
// next one. docs/flows.md has the rules.
#include "engine/layers/runtime.hh"

namespace weir::engine {
namespace {

/// For this long after a new SYN, empty ACKs and RSTs may pass a blocked connection, so that its
/// ends can discard it and reuse the ports.
constexpr Time clearing_time = 10 * second;
/// A receiver acknowledges data within this time. RFC 9293 allows a delay of half a second.
constexpr Time ack_time = second;

/// Whether it is a client's SYN, with or without Fast Open data.
bool is_opening(const Segment &segment) {
    using namespace tcp_flag;
    return (segment.flags & (syn | ack | rst | fin | urg)) == syn;
}

/// The lengths of a tunnel or a jumbogram cannot be changed.
bool can_shorten(const Packet &packet) {
    return TxQueue::can_normalize(packet) && packet.tunnels == 0 && packet.ip_length <= UINT16_MAX;
}

/// Whether the flow was blocked at its first packet, which changed only its sender's state.
bool was_refused_outright(const FlowRecord &flow) {
    if (flow.generated) // its states do not tell the steps of a handshake apart
        return !flow.tcp[to_server].anchored && !flow.tcp[to_client].anchored;
    return (flow.tcp[to_server].state == TcpState::listen) !=
           (flow.tcp[to_client].state == TcpState::listen);
}

/// Whether `number` lies between the start of the stream and its end, both included.
bool is_within(Seq number, const TcpEnd &end) {
    const int64_t offset = offset_of(number, end);
    return offset >= 0 && static_cast<uint64_t>(offset) <= end.length();
}

/// Whether the packet is the next after the SYN `opening`, in a flow whose other end has never been
/// seen. A SYN whose numbers lie in the old stream does not count, since its receiver would add the
/// new bytes to the old ones.
bool follows_unanswered(const Flow &flow, const Packet &opening, const Packet &packet) {
    const Direction direction = flow.direction_of(packet);
    const TcpEnd &old = flow.tcp[direction];
    const Segment syn(opening), segment(packet);
    return flow.packets[opposite(direction)] == 0 && packet.sender == opening.sender &&
           !segment.has(tcp_flag::syn) &&
           (segment.first == syn.first || segment.first == syn.end()) &&
           !is_within(syn.first, old) && !is_within(segment.first, old);
}

/// Where only one direction passes here, no answer can confirm a SYN. That is known to be so once
/// the receiver has had time to acknowledge the old bytes.
bool continues_unanswered(const Flow &flow, const ReuseCandidate &candidate, const Packet &packet) {
    const Segment segment(packet);
    return follows_unanswered(flow, candidate.packet, packet) &&
           segment.end() != Segment(candidate.packet).first &&
           packet.frame.time - candidate.previous_time >= ack_time;
}

bool is_answer(const Flow &flow, const ReuseCandidate &candidate, const Packet &packet) {
    const Direction direction = flow.direction_of(packet);
    const TcpEnd &opener = flow.tcp[opposite(direction)];
    const Segment answer(packet);
    Segment opening(candidate.packet);
    // In a capture, the server did get the Fast Open data and may acknowledge it. That number must
    // not be one that answers another SYN, or the data would be a false start.
    if (const int64_t taken = answer.ack - opening.first; taken > 0 && taken <= opening.length) {
        const bool is_in_old_stream =
            opener.anchored && opening.first != start_of(opener) && is_within(answer.ack, opener);
        if (candidate.is_ambiguous || is_in_old_stream)
            return false;
        opening.first = answer.ack;
    }
    return packet.sender != candidate.packet.sender &&
           accepts_new_connection(opening, answer, opener, flow.tcp[direction]);
}

/// Whether a receiver that starts to read at `number` could be sent the stream's own bytes.
bool lies_in_stream(Seq number, const TcpEnd &end) {
    const int64_t behind = end.highest - number;
    return behind >= 0 && static_cast<uint64_t>(behind) <= std::min(end.length(), max_retained);
}

bool is_other_syn(const Segment &segment, const TcpEnd &sender) {
    return segment.has(tcp_flag::syn) && sender.anchored && segment.first != start_of(sender);
}

/// Whether the segment could make a receiver begin to read a stream at another byte than the
/// subscribers do. A sender could then put bytes in front that only the subscribers see, such as
/// the head of a request whose body is the real request.
bool makes_start_ambiguous(const Segment &segment, const TcpEnd &sender, const TcpEnd &receiver) {
    using namespace tcp_flag;
    // Until the receiver has acknowledged one of several SYN-ACKs, no data or FIN may be sent.
    if (sender.several_starts && !segment.has(rst) && (segment.length != 0 || segment.has(fin)))
        return true;
    if (!segment.has(syn) || segment.has(rst))
        return false;
    if (segment.has(ack) && receiver.anchored && !lies_in_stream(segment.ack, receiver) &&
        !(receiver.several_starts && is_empty(receiver)))
        return true;
    if (!is_other_syn(segment, sender))
        return false;
    if (segment.length != 0)
        return true;
    if (segment.has(ack))
        return sender.ack_seen ? segment.ack != start_of(receiver) : !is_empty(sender);
    // Unless the other end's SYN was seen, an answer to this SYN cannot be told from an ACK of old
    // bytes.
    return (receiver.flags & syn) == 0 && lies_in_stream(segment.first, sender);
}

} // namespace

[[gnu::noinline]] void Engine::Core::follow_unusual(Slot slot, Packet &packet, Outcome &outcome) {
    FlowRecord &flow = _flows[slot];
    const bool is_inline = _options.flows.forwarding;
    if (flow.blocked || (is_inline && _tcp.verifies(flow)))
        return follow_guarded(slot, packet, outcome);

    const Segment segment(packet);
    const Fit fit = Connection(flow, flow.direction_of(packet)).fit(segment);
    if (flow.has_reuse_candidate) {
        const Packet &candidate = _reuse_candidates.of(slot).packet;
        const bool same_sender = candidate.sender == packet.sender;
        // If only the first segment's number was corrupt, the other end's own numbers still fit.
        const TcpEnd &stream = flow.tcp[flow.direction_of(candidate)];
        const bool contradicts_start =
            !same_sender && !stream.ack_seen && !is_near(segment.ack, stream.highest);
        if ((fit != Fit::belongs || segment.has(tcp_flag::rst) || contradicts_start) &&
            confirms(Segment(candidate), segment, same_sender)) {
            const uint32_t taken =
                is_inline ? confirms_opening(slot, packet).value_or(0) : candidate.payload_length;
            return follow_unusual(promote_candidate(slot, taken), packet, outcome);
        }
        if (fit == Fit::belongs && same_sender && segment.length != 0)
            _reuse_candidates.take(flow, slot);
    }
    if (fit == Fit::belongs)
        return follow(slot, packet, Role::segment, outcome);

    // An inline chain sees every SYN, so other data that does not fit cannot start a new
    // connection.
    if (fit == Fit::reuse_candidate && segment.length != 0 && is_inline) {
        const Role role = is_opening(segment) && _reuse_candidates.has_room()
                              ? keep_opening(slot, packet, Role::out_of_window)
                              : Role::refused;
        follow(slot, packet, role, outcome);
        if (!outcome.drop)
            withhold_payload(packet, role);
        return;
    }
    const bool may_start = segment.has(tcp_flag::syn) || segment.length != 0;
    if (fit == Fit::reuse_candidate && (!may_start || _reuse_candidates.has_room())) {
        if (may_start)
            _reuse_candidates.keep(flow, slot, packet);
        return follow(slot, packet, Role::out_of_window, outcome);
    }
    supersede(slot, packet, outcome);
}

/// Follows a segment of a flow that is blocked, or is verified inline. If a sender could end such a
/// flow by itself, it could make subscribers forget a partial match, or lift a block. So a new
/// connection begins only when the other end accepts it.
void Engine::Core::follow_guarded(Slot slot, Packet &packet, Outcome &outcome) {
    if (const std::optional<uint32_t> taken = confirms_opening(slot, packet))
        return follow_unusual(promote_candidate(slot, *taken), packet, outcome);
    const Role role =
        _flows[slot].blocked ? role_in_blocked(slot, packet) : role_in_verified(slot, packet);
    if (role == Role::first)
        return supersede(slot, packet, outcome);
    follow(slot, packet, role, outcome);
    if (!outcome.drop)
        withhold_payload(packet, role);
}

std::optional<uint32_t> Engine::Core::confirms_opening(Slot slot, const Packet &packet) {
    const FlowRecord &flow = _flows[slot];
    if (!flow.has_reuse_candidate || may_be_forged(slot, packet))
        return std::nullopt;
    const ReuseCandidate &candidate = _reuse_candidates.of(slot);
    const Segment segment(packet);
    const Seq start = Segment(candidate.packet).first;
    if (is_answer(flow, candidate, packet))
        return segment.ack - start;
    if (continues_unanswered(flow, candidate, packet))
        return segment.first - start;
    return std::nullopt;
}

Engine::Core::Role Engine::Core::role_in_verified(Slot slot, const Packet &packet) {
    FlowRecord &flow = _flows[slot];
    Segment segment(packet);
    const Direction direction = flow.direction_of(packet);
    TcpEnd &sender = flow.tcp[direction];
    const TcpEnd &receiver = flow.tcp[opposite(direction)];
    const Fit fit = Connection(flow, direction).fit(segment);
    if (fit == Fit::supersedes && sender.fin_acked && receiver.fin_acked)
        return Role::first;
    const bool is_other = is_other_syn(segment, sender) && !segment.has(tcp_flag::rst);
    if (is_opening(segment) && (is_other || fit != Fit::belongs))
        segment.length = 0; // it passes without its payload, if at all
    if (makes_start_ambiguous(segment, sender, receiver))
        return Role::refused;
    if (is_other && !sender.ack_seen)
        sender.several_starts = true;
    // Of the SYNs with another number, only a SYN-ACK that may still be taken moves the start.
    if (fit == Fit::belongs && (!is_other || (segment.has(tcp_flag::ack) && !sender.ack_seen)))
        return Role::segment;
    if (segment.length != 0)
        return Role::refused;
    if (!segment.has(tcp_flag::syn))
        return Role::out_of_window;
    if (!_reuse_candidates.has_room())
        return Role::refused;
    return keep_opening(slot, packet,
                        fit == Fit::reuse_candidate ? Role::out_of_window : Role::counted);
}

/// A blocked connection never carries another byte, but its ports may be used again.
Engine::Core::Role Engine::Core::role_in_blocked(Slot slot, const Packet &packet) {
    const FlowRecord &flow = _flows[slot];
    const Segment segment(packet);
    const TcpEnd &sender = flow.tcp[flow.direction_of(packet)];
    const bool is_new_syn =
        is_opening(segment) && !(sender.saw_start && segment.first == start_of(sender));
    if (is_new_syn && was_refused_outright(flow))
        return Role::first;
    if (is_new_syn && _reuse_candidates.has_room())
        return keep_opening(slot, packet, Role::reconnecting);
    if (!flow.has_reuse_candidate || may_be_forged(slot, packet))
        return Role::counted;

    // A server that still has the old connection answers the SYN with an ACK. The client resets it,
    // and its next SYN succeeds (RFC 5961).
    const Packet &opening = _reuse_candidates.of(slot).packet;
    const bool is_challenge = packet.sender != opening.sender;
    const bool is_harmless_ack = segment.flags == tcp_flag::ack &&
                                 (is_challenge || follows_unanswered(flow, opening, packet));
    const bool clears = (is_harmless_ack || segment.has(tcp_flag::rst)) &&
                        packet.payload_length == 0 &&
                        packet.frame.time - opening.frame.time < clearing_time;
    return clears ? Role::reconnecting : Role::counted;
}

/// Keeps a copy of a SYN until it is answered, and returns its role. One whose payload cannot be cut
/// off is dropped, since a Fast Open client tries again without data.
Engine::Core::Role Engine::Core::keep_opening(Slot slot, const Packet &packet, Role role) {
    _reuse_candidates.keep(_flows[slot], slot, packet);
    if (packet.payload_length == 0 || can_shorten(packet))
        return role;
    return _flows[slot].blocked ? Role::counted : Role::refused;
}

/// Cuts the Fast Open data off a SYN that passes before its flow has begun, since nothing has
/// inspected that data. The client sends it again once the handshake is done (RFC 7413).
void Engine::Core::withhold_payload(const Packet &packet, Role role) {
    if (role != Role::segment && packet.payload_length != 0 && is_opening(Segment(packet)))
        _tx_queue.strip_payload(packet, packet.payload_length);
}

/// Ends a flow, and starts the next one with this packet.
void Engine::Core::supersede(Slot slot, Packet &packet, Outcome &outcome) {
    const uint32_t hash = _flows[slot].hash;
    end_flow(slot, EndReason::tcp_reuse);
    follow(start_flow(packet, hash), packet, Role::first, outcome);
}

/// Ends a flow as it was before its reuse candidate, and returns that segment.
ReuseCandidate Engine::Core::end_before_candidate(Slot slot) {
    FlowRecord &old = _flows[slot];
    ReuseCandidate candidate = _reuse_candidates.take(old, slot);
    const Packet &packet = candidate.packet;
    old.packets[old.direction_of(packet)] -= packet.frames;
    old.bytes[old.direction_of(packet)] -= packet.frame_bytes;
    if (old.last_time == packet.frame.time)
        old.last_time = candidate.previous_time;
    end_flow(slot, EndReason::tcp_reuse);
    return candidate;
}

/// Starts the next flow with the reuse candidate, keeping at most `payload_length` bytes of its
/// payload.
Slot Engine::Core::promote_candidate(Slot slot, uint32_t payload_length) {
    const uint32_t hash = _flows[slot].hash;
    ReuseCandidate candidate = end_before_candidate(slot);
    Packet &packet = candidate.packet;
    packet.payload_length = std::min(packet.payload_length, payload_length);
    packet.payload = packet.payload.first(packet.payload_length);
    slot = start_flow(packet, hash);
    Outcome too_late; // unused, since the packet has already been forwarded
    follow(slot, packet, Role::first, too_late);
    _tx_queue.cancel_edits();
    if (_layers)
        _layers->keep(std::move(candidate));
    return slot;
}

} // namespace weir::engine
