#include "engine/tcp_stage.hh"

namespace weir {
namespace {

/// A keep-alive repeats the last number that was acknowledged, with a byte that means nothing.
bool is_keep_alive(const Segment &segment, const TcpEnd &end) {
    const Seq sent = end.highest + end.fin_seen;
    return segment.length == 1 && !segment.has(tcp_flag::fin) && segment.end() == sent &&
           end.ack_seen && end.acked == sent;
}

} // namespace

/// Turns what the reassembler finds in one stream into events.
class TcpStage::Outlet final : private StreamSink {
  public:
    Outlet(TcpStage &stage, Visit &visit, Direction direction)
        : _stage(stage), _visit(visit), _direction(direction) {}

    Outflow stream() { return {stream_of(_visit, _direction), *this}; }

  private:
    void on_chunk(const Chunk &chunk) override {
        _stage.record(_visit, _direction, chunk);
        _stage.emit_data(_visit, _direction, chunk);
    }
    void on_anomaly(Anomaly anomaly, const Chunk &where) override {
        _stage._counters.gap_bytes += where.gap;
        _stage._events.emit_error(_visit, anomaly, _direction, where);
    }

    TcpStage &_stage;
    Visit &_visit;
    Direction _direction;
};

TcpStage::TcpStage(const Options &options, const Services &parts, Dispatcher &events)
    : _options(options.tcp.value_or(TcpOptions{})), _forwarding(options.flows.forwarding),
      _reassembler(parts.reassembler), _histories(parts.histories), _clock(parts.clock),
      _alarms(parts.alarms), _events(events), _counters(parts.counters) {}

void TcpStage::follow(Visit &visit, Segment segment, bool is_first) {
    Connection connection(visit.flow, visit.direction);

    const TcpEnd &sender = visit.flow.tcp[visit.direction];
    if (sender.anchored && !segment.has(tcp_flag::syn))
        visit.awaited = next_awaited(sender);
    const bool sender_changed = connection.update_sender(segment);
    if (!visit.awaited && sender.anchored)
        visit.awaited = sender.next;
    _events.emit_arrival(visit, is_first);
    if (sender_changed)
        _events.emit(visit, EventKind::state, Hook::sender);

    StreamPiece piece{};
    if (segment.length != 0 && !visit.drop) {
        // Any of the sender's hooks may edit the payload.
        segment.payload = visit.packet->payload;
        check_retransmission(visit, segment);
        segment.payload = visit.packet->payload;
        piece = new_part(visit, segment);
        if (piece.length != 0 && !visit.flow.ignored)
            vet(visit, piece);
    }
    if (visit.drop)
        return;

    const bool receiver_changed = connection.update_receiver(segment);
    _events.emit(visit, EventKind::packet, Hook::receiver);
    if (receiver_changed)
        _events.emit(visit, EventKind::state, Hook::receiver);
    if (piece.length != 0)
        receive(visit, piece);
    settle(visit, visit.direction);
    settle(visit, opposite(visit.direction));
}

void TcpStage::follow_block(Visit &visit, const Segment &segment) {
    Connection(visit.flow, visit.direction).update_numbers(segment);
    if (segment.length != 0) {
        check_retransmission(visit, segment);
        const StreamPiece piece = new_part(visit, segment);
        if (piece.length != 0 && !visit.flow.ignored)
            vet(visit, piece);
        if (piece.length != 0 && !visit.drop)
            receive(visit, piece);
    }
    settle(visit, visit.direction);
    settle(visit, opposite(visit.direction));
}

void TcpStage::record(Visit &visit, Direction direction, const Chunk &chunk) {
    const uint64_t depth = _events.needs(visit.flow).history;
    if (depth != 0 && !_histories.append(stream_name(visit.slot, direction), chunk, depth))
        _events.emit_error(visit, Anomaly::history_limit, direction);
}

void TcpStage::check_retransmission(Visit &visit, const Segment &segment) {
    const TcpEnd &end = visit.flow.tcp[visit.direction];
    const int64_t signed_begin = offset_of(segment.first, end);
    // What lies before the stream's start was never received.
    const uint64_t unknown = std::max<int64_t>(-signed_begin, 0);
    if (unknown >= segment.length)
        return;
    const Range range{signed_begin + unknown, signed_begin + uint64_t{segment.length}};
    const bool overlaps = range.begin < end.offset ||
                          (end.held != 0 && _reassembler.backlog(end).ranges.meets(range));
    if (!overlaps || is_keep_alive(segment, end))
        return;
    ++_counters.retransmissions;
    _events.emit(visit, EventKind::rexmit, Hook::sender, [&](Event &event) {
        event.chunk = {segment.payload.after(unknown), range.begin};
    });
}

StreamPiece TcpStage::new_part(Visit &visit, const Segment &segment) {
    const TcpEnd &end = visit.flow.tcp[visit.direction];
    const int64_t begin = segment.first - end.next;
    const int64_t stop = std::min(begin + segment.length, end.highest - end.next);
    const bool is_news = !is_keep_alive(segment, end);
    if (is_news && offset_of(segment.first, end) < 0)
        _events.emit_error(visit, Anomaly::data_before_start, visit.direction);
    if (is_news && stop < begin + segment.length)
        _events.emit_error(visit, Anomaly::data_after_fin, visit.direction);

    const int64_t from = std::max<int64_t>(begin, 0);
    if (from >= stop)
        return {};
    const uint64_t length = stop - from;
    return {end.offset + from, segment.payload.after(from - begin).first(length), length};
}

/// Inline, a segment passes only if the stream can take all of its new bytes as they are.
void TcpStage::vet(Visit &visit, const StreamPiece &piece) {
    const Stream stream = stream_of(visit, visit.direction);
    Anomaly anomaly = Anomaly::overlap_conflict;
    if (!_reassembler.conflicts(stream, piece)) {
        if (!_forwarding || !_reassembler.would_overflow(stream, piece))
            return;
        anomaly = Anomaly::hold_limit;
    }
    visit.drop = _forwarding;
    _events.emit_error(visit, anomaly, visit.direction, {piece.bytes, piece.offset});
}

void TcpStage::receive(Visit &visit, const StreamPiece &piece) {
    TcpEnd &end = visit.flow.tcp[visit.direction];
    if (visit.flow.ignored) {
        _reassembler.discard(end);
        Reassembler::advance(end, piece.offset + piece.length - end.offset);
        return;
    }
    Outlet outlet(*this, visit, visit.direction);
    _reassembler.accept(outlet.stream(), piece);
    while (!_forwarding && _reassembler.overflows(outlet.stream()))
        squeeze(visit, visit.direction);
}

void TcpStage::squeeze(Visit &visit, Direction direction) {
    _events.emit_error(visit, Anomaly::hold_limit, direction);
    _reassembler.skip_hole(Outlet(*this, visit, direction).stream());
    settle(visit, direction);
}

void TcpStage::settle(Visit &visit, Direction direction) {
    const TcpEnd &end = visit.flow.tcp[direction];
    if (end.held != 0)
        watch_holes(visit, direction);
    else if (end.fin_acked && end.next == end.highest)
        close(visit, direction);
    _counters.held_memory = _reassembler.backlogs().memory();
}

// A hole that its receiver has not acknowledged will be filled by a retransmission, however late,
// so only a limit or the flow's end gives it up. One that it has was missed by the capture, unless
// the two directions were merged slightly out of order.
void TcpStage::watch_holes(Visit &visit, Direction direction) {
    const TcpEnd &end = visit.flow.tcp[direction];
    Backlog &backlog = _reassembler.backlog(end);
    const auto wait = [&](Backlog::Wait reason, uint64_t up_to, Time span) {
        if (backlog.wait == reason)
            return;
        backlog.wait = reason;
        backlog.overdue_at = up_to;
        _alarms.set({visit.slot, {Alarms::Purpose::hole, direction}}, _clock + span);
    };

    if (end.ack_seen) {
        const int64_t acked = offset_of(end.acked, end);
        if (acked >= static_cast<int64_t>(backlog.ranges.front().begin))
            wait(Backlog::Wait::acknowledged, acked, _options.reorder_wait);
        else if (backlog.wait == Backlog::Wait::one_sided)
            backlog.wait = Backlog::Wait::none;
    } else if (!_forwarding) {
        wait(Backlog::Wait::one_sided, backlog.ranges.back().begin, _options.one_sided_wait);
    }
}

void TcpStage::on_alarm(Visit &visit, Direction direction) {
    const TcpEnd &end = visit.flow.tcp[direction];
    if (end.held == 0 || _reassembler.backlog(end).wait == Backlog::Wait::none)
        return;
    const uint64_t overdue_at = _reassembler.backlog(end).overdue_at;
    _reassembler.backlog(end).wait = Backlog::Wait::none;
    Outlet outlet(*this, visit, direction);
    while (end.held != 0 && _reassembler.backlog(end).ranges.front().begin <= overdue_at)
        _reassembler.skip_hole(outlet.stream());
    settle(visit, direction);
}

void TcpStage::release(Visit &visit) {
    for (const Direction direction : {to_server, to_client})
        while (visit.flow.tcp[direction].held != 0)
            _reassembler.skip_hole(Outlet(*this, visit, direction).stream());
}

void TcpStage::finish(Visit &visit) {
    for (const Direction direction : {to_server, to_client}) {
        if (visit.flow.ignored)
            return discard(visit.flow);
        TcpEnd &end = visit.flow.tcp[direction];
        // Without a FIN, only the receiver can tell of lost last bytes. One more may be the FIN's.
        const int64_t unseen = end.acked - end.highest;
        if (!end.fin_seen && end.flags != 0 && end.certain && end.ack_seen && unseen > 1)
            end.highest = end.acked;
        if (end.highest != end.next) {
            // What a verdict dropped was not lost.
            const uint64_t last_held =
                end.held != 0 ? _reassembler.backlog(end).ranges.back().end : 0;
            _reassembler.skip_to(Outlet(*this, visit, direction).stream(),
                                 visit.flow.blocked ? last_held : end.length());
        }
        close(visit, direction);
    }
    _counters.held_memory = _reassembler.backlogs().memory();
}

void TcpStage::close(Visit &visit, Direction direction) {
    TcpEnd &end = visit.flow.tcp[direction];
    if (end.finished || end.offset == 0)
        return;
    end.finished = true;
    if (_events.needs(visit.flow).history != 0)
        _histories.retire(stream_name(visit.slot, direction));
    _events.emit(visit, EventKind::close, Hook::receiver, [&](Event &event) {
        event.direction = direction;
        event.chunk = {{}, end.offset, end.gap};
    });
}

void TcpStage::discard(FlowRecord &flow) {
    for (TcpEnd &end : flow.tcp)
        _reassembler.discard(end);
    _counters.held_memory = _reassembler.backlogs().memory();
}

} // namespace weir
