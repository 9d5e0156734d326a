#include "engine/event/tx_queue.hh"

#include "engine/tcp/connection.hh"
#include "packet/edit/edit.hh"
#include "packet/edit/normalize.hh"

namespace weir::engine {
namespace {

Outcome outcome_of(const PacketContext &context, Direction direction) {
    Outcome outcome;
    describe_flow(context, outcome);
    outcome.direction = direction;
    return outcome;
}

/// What the receiver of `direction` expects next, if the verdicts so far hold.
Seq awaited(const PacketContext &context, Direction direction) {
    if (context.drop && context.awaited && direction == context.direction)
        return *context.awaited;
    return next_awaited(context.flow.tcp[direction]);
}

} // namespace

void TxQueue::clear() {
    // Buffers grow to their largest frame, so a burst must not leave many behind.
    constexpr size_t spare_buffers = 256;
    if (_buffers.size() > spare_buffers)
        _buffers.resize(spare_buffers);
    _used = _sent_bytes = 0;
    _edited.clear();
    _sent.clear();
}

std::vector<uint8_t> &TxQueue::next_buffer() {
    if (_used == _buffers.size())
        _buffers.emplace_back();
    _buffers[_used].clear();
    return _buffers[_used++];
}

bool TxQueue::edit(PacketContext &context, Anchor anchor, size_t offset, Bytes bytes) {
    Packet &packet = *context.packet;
    const std::optional<size_t> at = locate_edit(packet, anchor, offset, bytes.size);
    if (!at)
        return false;
    packet = writable(packet);
    apply_edit(packet, _editing, *at, bytes);
    return true;
}

/// The same packet, as a view of a copy of its frame. The frame itself is the caller's, and other
/// packets may share its memory.
Packet TxQueue::writable(const Packet &packet) {
    if (!_editing) {
        std::vector<uint8_t> &copy = next_buffer();
        copy.assign(packet.frame.bytes.begin(), packet.frame.bytes.end());
        _editing = copy.data();
    }
    Packet view = packet;
    repoint(view, _editing);
    _edit = view.frame;
    return view;
}

bool TxQueue::can_normalize(const Packet &packet) {
    return is_in_its_frame(packet) && packet.payload.size == packet.payload_length;
}

void TxQueue::clear_urgent(const Packet &packet) {
    const Packet view = writable(packet);
    weir::clear_urgent(view, _editing);
}

void TxQueue::strip_payload(const Packet &packet, uint32_t count) {
    const Packet view = writable(packet);
    weir::strip_payload(view, _editing, count);
}

void TxQueue::remember(const PacketContext &context) {
    Route &route = _routes[context.slot];
    if (route.serial != context.flow.serial)
        route = {context.flow.serial, {}};
    route.envelopes[context.direction] = Envelope::of(*context.packet);
}

bool TxQueue::has_room(size_t size) {
    constexpr size_t bookkeeping = 256;
    if (size + bookkeeping > max_bytes - _sent_bytes)
        return false;
    _sent_bytes += size + bookkeeping;
    return true;
}

void TxQueue::post(const std::vector<uint8_t> &bytes, Time time, uint16_t link,
                   const Outcome &outcome) {
    const auto length = static_cast<uint32_t>(bytes.size());
    _sent.push_back({{{bytes.data(), length}, time, length, link}, outcome});
    ++_counters.sent;
}

bool TxQueue::send(const PacketContext *context, Time time, const Frame &frame) {
    if (frame.bytes.empty() || frame.wire_length > frame.bytes.size || !has_room(frame.bytes.size))
        return false;
    std::vector<uint8_t> &copy = next_buffer();
    copy.assign(frame.bytes.begin(), frame.bytes.end());

    Outcome outcome;
    if (context) {
        Packet packet;
        packet.frame = {frame.bytes, time, static_cast<uint32_t>(copy.size()), frame.link};
        const bool is_of_flow =
            _decoder.decode(packet) == Decoded::flow && packet.key == context->flow.key;
        outcome = outcome_of(*context,
                             is_of_flow ? context->flow.direction_of(packet) : context->direction);
    }
    post(copy, time, frame.link, outcome);
    return true;
}

bool TxQueue::send(const PacketContext &context, Direction direction,
                   const SegmentContent &segment) {
    // The subscription may have begun during this packet.
    if (_routes[context.slot].serial != context.flow.serial && context.packet)
        remember(context);
    const auto &[serial, envelopes] = _routes[context.slot];
    std::optional<Envelope> envelope = envelopes[direction];
    if (const std::optional<Envelope> &other = envelopes[opposite(direction)]; !envelope && other)
        envelope = other->reversed();
    if (serial != context.flow.serial || !envelope ||
        segment.payload.size > Envelope::max_payload || !has_room(segment.payload.size))
        return false;

    std::vector<uint8_t> &frame = next_buffer();
    envelope->build(context.flow.key, context.flow.client ^ direction, segment, frame);
    post(frame, context.time, envelope->link(), outcome_of(context, direction));
    return true;
}

bool TxQueue::send(const PacketContext &context, const Outgoing &segment) {
    const TcpEnd &end = context.flow.tcp[segment.direction];
    const Seq start = end.anchored ? end.next - end.offset : end.acked;
    const Seq seq = start + segment.offset - (segment.flags & tcp_flag::syn ? 1 : 0);
    return send(
        context, segment.direction,
        {seq, awaited(context, opposite(segment.direction)), segment.flags, segment.payload});
}

bool TxQueue::reset(const PacketContext &context) {
    bool sent_both = true;
    for (const Direction direction : {to_server, to_client}) {
        // The RST carries an ACK, since an end that has only sent its SYN checks nothing else.
        const TcpEnd &target = context.flow.tcp[opposite(direction)];
        sent_both &= send(context, direction,
                          {awaited(context, direction),
                           target.highest + target.fin_seen,
                           tcp_flag::rst | tcp_flag::ack,
                           {}});
    }
    return sent_both;
}

bool TxQueue::answer_after_reset(const PacketContext &context) {
    if (TcpHeader{context.packet->transport}.has(tcp_flag::rst))
        return true;
    SegmentContent answer = reset_for(*context.packet);
    answer.flags |= tcp_flag::ack; // as in the RSTs that `reset` sends
    return send(context, opposite(context.direction), answer);
}

} // namespace weir::engine
