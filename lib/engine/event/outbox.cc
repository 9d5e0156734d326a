#include "engine/event/outbox.hh"

#include "engine/tcp/connection.hh"
#include "packet/edit/edit.hh"
#include "packet/edit/normalize.hh"

namespace weir::engine {
namespace {

Outcome outcome_of(const Visit &visit, Direction direction) {
    Outcome outcome;
    describe_flow(visit, outcome);
    outcome.direction = direction;
    return outcome;
}

/// What the receiver of `direction` expects next, if the verdicts so far hold.
Seq awaited(const Visit &visit, Direction direction) {
    if (visit.drop && visit.awaited && direction == visit.direction)
        return *visit.awaited;
    return next_awaited(visit.flow.tcp[direction]);
}

} // namespace

void Outbox::clear() {
    // Buffers grow to their largest frame, so a burst must not leave many behind.
    constexpr size_t spare_buffers = 256;
    if (_buffers.size() > spare_buffers)
        _buffers.resize(spare_buffers);
    _used = _sent_bytes = 0;
    _edited.clear();
    _sent.clear();
}

std::vector<uint8_t> &Outbox::next_buffer() {
    if (_used == _buffers.size())
        _buffers.emplace_back();
    _buffers[_used].clear();
    return _buffers[_used++];
}

bool Outbox::edit(Visit &visit, Anchor anchor, size_t offset, Bytes bytes) {
    Packet &packet = *visit.packet;
    const std::optional<size_t> at = locate_edit(packet, anchor, offset, bytes.size);
    if (!at)
        return false;
    packet = writable(packet);
    apply_edit(packet, _editing, *at, bytes);
    return true;
}

/// The same packet, as a view of a copy of its frame. The frame itself is the caller's, and other
/// packets may share its memory.
Packet Outbox::writable(const Packet &packet) {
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

bool Outbox::can_normalize(const Packet &packet) {
    return is_in_its_frame(packet) && packet.payload.size == packet.payload_length;
}

void Outbox::clear_urgent(const Packet &packet) {
    const Packet view = writable(packet);
    weir::clear_urgent(view, _editing);
}

void Outbox::strip_payload(const Packet &packet, uint32_t count) {
    const Packet view = writable(packet);
    weir::strip_payload(view, _editing, count);
}

void Outbox::remember(const Visit &visit) {
    Route &route = _routes[visit.slot];
    if (route.serial != visit.flow.serial)
        route = {visit.flow.serial, {}};
    route.envelopes[visit.direction] = Envelope::of(*visit.packet);
}

bool Outbox::has_room(size_t size) {
    constexpr size_t bookkeeping = 256;
    if (size + bookkeeping > max_bytes - _sent_bytes)
        return false;
    _sent_bytes += size + bookkeeping;
    return true;
}

void Outbox::post(const std::vector<uint8_t> &bytes, Time time, uint16_t link,
                  const Outcome &outcome) {
    const auto length = static_cast<uint32_t>(bytes.size());
    _sent.push_back({{{bytes.data(), length}, time, length, link}, outcome});
    ++_counters.sent;
}

bool Outbox::send(const Visit *visit, Time time, const Frame &frame) {
    if (frame.bytes.empty() || frame.wire_length > frame.bytes.size || !has_room(frame.bytes.size))
        return false;
    std::vector<uint8_t> &copy = next_buffer();
    copy.assign(frame.bytes.begin(), frame.bytes.end());

    Outcome outcome;
    if (visit) {
        Packet packet;
        packet.frame = {frame.bytes, time, static_cast<uint32_t>(copy.size()), frame.link};
        const bool is_of_flow =
            _decoder.decode(packet) == Decoded::flow && packet.key == visit->flow.key;
        outcome =
            outcome_of(*visit, is_of_flow ? visit->flow.direction_of(packet) : visit->direction);
    }
    post(copy, time, frame.link, outcome);
    return true;
}

bool Outbox::send(const Visit &visit, Direction direction, const Envelope::Segment &segment) {
    // The subscription may have begun during this packet.
    if (_routes[visit.slot].serial != visit.flow.serial && visit.packet)
        remember(visit);
    const auto &[serial, envelopes] = _routes[visit.slot];
    std::optional<Envelope> envelope = envelopes[direction];
    if (const std::optional<Envelope> &other = envelopes[opposite(direction)]; !envelope && other)
        envelope = other->reversed();
    if (serial != visit.flow.serial || !envelope || segment.payload.size > Envelope::max_payload ||
        !has_room(segment.payload.size))
        return false;

    std::vector<uint8_t> &frame = next_buffer();
    envelope->build(visit.flow.key, visit.flow.client ^ direction, segment, frame);
    post(frame, visit.time, envelope->link(), outcome_of(visit, direction));
    return true;
}

bool Outbox::send(const Visit &visit, const Outgoing &segment) {
    const TcpEnd &end = visit.flow.tcp[segment.direction];
    const Seq start = end.anchored ? end.next - end.offset : end.acked;
    const Seq seq = start + segment.offset - (segment.flags & tcp_flag::syn ? 1 : 0);
    return send(visit, segment.direction,
                {seq, awaited(visit, opposite(segment.direction)), segment.flags, segment.payload});
}

bool Outbox::reset(const Visit &visit) {
    bool sent_both = true;
    for (const Direction direction : {to_server, to_client}) {
        // An end that has only sent its SYN goes by the acknowledgement alone.
        const TcpEnd &target = visit.flow.tcp[opposite(direction)];
        sent_both &= send(visit, direction,
                          {awaited(visit, direction),
                           target.highest + target.fin_seen,
                           tcp_flag::rst | tcp_flag::ack,
                           {}});
    }
    return sent_both;
}

bool Outbox::refuse(const Visit &visit) {
    const Segment segment(*visit.packet);
    if (segment.has(tcp_flag::rst))
        return true;
    const Seq seq = segment.has(tcp_flag::ack) ? segment.ack : Seq(0);
    return send(
        visit, opposite(visit.direction),
        {seq, segment.end() + segment.has(tcp_flag::fin), tcp_flag::rst | tcp_flag::ack, {}});
}

} // namespace weir::engine
