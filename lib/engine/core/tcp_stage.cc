#include "engine/core/tcp_stage.hh"

#include "engine/core/tcp_outlet.hh"

namespace weir::engine {
namespace {

/// The shares of the process's memory, in per cent, for retained bytes: all, and the spare ones.
constexpr unsigned retention_share = 25;
constexpr unsigned spare_retention_share = 2;
constexpr unsigned digest_share = 1;

} // namespace

TcpStage::TcpStage(const Options &options, const Services &parts, Dispatcher &events)
    : _options(options.tcp.value_or(TcpOptions{})), _forwarding(options.flows.forwarding),
      _verifies(_options.reassemble && (_options.verify || _forwarding)),
      _reassembler(parts.reassembler), _histories(parts.histories), _outbox(parts.outbox),
      _clock(parts.clock), _alarms(parts.alarms), _events(events), _counters(parts.counters),
      _retention(options.flows.capacity, options.memory_share(retention_share),
                 options.memory_share(spare_retention_share)),
      _digests(options.flows.capacity, options.memory_share(digest_share)),
      _skipped(options.flows.capacity * 2) {}

[[gnu::flatten]] void TcpStage::follow(Visit &visit, Segment segment, bool is_first) {
    if (const Anomaly flaw = screen(visit, segment); flaw != Anomaly::none) {
        _events.emit_arrival(visit, is_first);
        _events.emit_error(visit, flaw, visit.direction);
        if (!visit.drop)
            _events.emit(visit, EventKind::packet, Hook::receiver);
        return;
    }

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

    Admitted admitted;
    if (segment.length != 0 && !visit.drop) {
        // Any of the sender's hooks may edit the payload.
        segment.payload = visit.packet->payload;
        check_retransmission(visit, segment);
        segment.payload = visit.packet->payload;
        admitted = admit(visit, segment);
    }
    if (visit.drop)
        return;

    const bool receiver_changed = connection.update_receiver(segment);
    _events.emit(visit, EventKind::packet, Hook::receiver);
    if (receiver_changed)
        _events.emit(visit, EventKind::state, Hook::receiver);
    complete(visit, admitted);
}

void TcpStage::follow_block(Visit &visit, Segment segment) {
    if (const Anomaly flaw = screen(visit, segment); flaw != Anomaly::none)
        return _events.emit_error(visit, flaw, visit.direction);
    Connection(visit.flow, visit.direction).update_numbers(segment);
    Admitted admitted;
    if (segment.length != 0) {
        check_retransmission(visit, segment);
        admitted = admit(visit, segment);
    }
    complete(visit, visit.drop ? Admitted{} : admitted);
    normalize(visit);
}

/// Returns why a segment must leave the connection as it is, or `none`.
Anomaly TcpStage::screen(Visit &visit, Segment &segment) {
    TcpEnd &sender = visit.flow.tcp[visit.direction];
    // The stream ends here, so what was seen far beyond was not part of it.
    if (segment.has(tcp_flag::fin) && !_forwarding && sender.certain &&
        sender.highest - segment.end() > slack)
        retract_jumps(visit, visit.direction);
    return verifies(visit.flow) ? check_segment(visit, segment) : Anomaly::none;
}

TcpStage::Admitted TcpStage::admit(Visit &visit, const Segment &segment) {
    Admitted admitted;
    if (visit.drop)
        return admitted;
    if (!visit.flow.tcp[visit.direction].saw_start)
        revise_start(visit, segment);
    if (verifies(visit, visit.direction) && !visit.drop)
        admitted.unverified = verify_resend(visit, segment);
    else if (digests(visit.flow) && segment.first - visit.flow.tcp[visit.direction].next < 0)
        compare_digests(visit, segment);
    admitted.piece = new_part(visit, segment);
    if (admitted.piece.length != 0 && !visit.flow.ignored && !visit.drop)
        vet(visit, admitted.piece);
    return admitted;
}

/// The receiver gets the segment.
void TcpStage::complete(Visit &visit, const Admitted &admitted) {
    if (admitted.piece.length != 0)
        receive(visit, visit.direction, admitted.piece);
    settle(visit, visit.direction);
    settle(visit, opposite(visit.direction));
    if (_forwarding && !visit.drop)
        withhold_uninspected(visit, admitted);
}

void TcpStage::deliver(Visit &visit, Direction direction, const Chunk &chunk) {
    if (visit.flow.tcp[direction].retained && !visit.ending)
        _retention.append(stream_name(visit.slot, direction), chunk);
    record(visit, direction, chunk);
    emit_data(visit, direction, chunk);
}

void TcpStage::report_loss(Visit &visit, Direction direction, Anomaly anomaly, const Chunk &where) {
    _counters.gap_bytes += where.gap;
    if (_forwarding && !visit.ending && must_block(visit, direction, anomaly, where.gap))
        visit.drop = visit.flow.blocked = true;
    _events.emit_error(visit, anomaly, direction, where);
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

void TcpStage::receive(Visit &visit, Direction direction, const StreamPiece &piece) {
    TcpEnd &end = visit.flow.tcp[direction];
    if (visit.flow.ignored) {
        _reassembler.discard(end);
        Reassembler::advance(end, piece.offset + piece.length - end.offset);
        return;
    }
    Outlet outlet(*this, visit, direction);
    _reassembler.accept(outlet.stream(), piece);
    while (!_forwarding && _reassembler.overflows(outlet.stream()))
        squeeze(visit, direction);
}

void TcpStage::squeeze(Visit &visit, Direction direction) {
    if (!retract_jumps(visit, direction)) {
        _events.emit_error(visit, Anomaly::hold_limit, direction);
        _reassembler.skip_hole(Outlet(*this, visit, direction).stream());
    }
    settle(visit, direction);
}

bool TcpStage::retract_jumps(Visit &visit, Direction direction) {
    bool any = false;
    for (; _reassembler.retract_jump(visit.flow.tcp[direction]); any = true)
        _events.emit_error(visit, Anomaly::out_of_window, direction);
    return any;
}

void TcpStage::settle(Visit &visit, Direction direction) {
    const TcpEnd &end = visit.flow.tcp[direction];
    if (end.held != 0 && _forwarding && verifies(visit.flow))
        skip_acknowledged_holes(visit, direction);
    if (end.held != 0)
        watch_holes(visit, direction);
    else if (end.fin_seen && end.next == end.highest && (end.fin_acked || trusts_fin(visit.flow)))
        close(visit, direction);
    if (end.retained)
        trim_retained(visit, direction);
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
    if (!_forwarding && !end.ack_seen)
        retract_jumps(visit, direction);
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
        if (visit.flow.tcp[direction].retained)
            release_retained(visit, direction);
    }
    for (const Direction direction : {to_server, to_client}) {
        if (visit.flow.ignored)
            return discard(visit.flow);
        TcpEnd &end = visit.flow.tcp[direction];
        if (end.highest != end.next)
            retract_jumps(visit, direction);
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

} // namespace weir::engine
