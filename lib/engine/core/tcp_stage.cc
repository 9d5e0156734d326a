#include "engine/core/tcp_stage.hh"

#include "engine/core/tcp_outlet.hh"

namespace weir::engine {
namespace {

/// In per cent of the process's memory cap: the limits for all retained bytes, for those of the
/// class `Retention::spare`, and for digests.
constexpr unsigned retention_share = 25;
constexpr unsigned spare_retention_share = 2;
constexpr unsigned digest_share = 1;

} // namespace

TcpStage::TcpStage(const Options &options, const Services &parts, Dispatcher &events)
    : _options(options.tcp.value_or(TcpOptions{})), _forwarding(options.flows.forwarding),
      _verifies(_options.reassemble && (_options.verify || _forwarding)),
      _is_source_reliable(options.flows.reliable_source), _reassembler(parts.reassembler),
      _histories(parts.histories), _tx_queue(parts.tx_queue), _clock(parts.clock),
      _alarms(parts.alarms), _events(events), _counters(parts.counters),
      _retention(options.flows.capacity, options.memory_share(retention_share),
                 options.memory_share(spare_retention_share)),
      _digests(options.flows.capacity, options.memory_share(digest_share)),
      _skipped(options.flows.capacity * 2) {}

[[gnu::flatten]] void TcpStage::follow(PacketContext &context, Segment &segment, bool is_first) {
    if (const Anomaly flaw = reason_to_ignore(context, segment); flaw != Anomaly::none) {
        _events.emit_arrival(context, is_first);
        _events.emit_error(context, flaw, context.direction);
        if (!context.drop)
            _events.emit(context, EventKind::packet, Hook::receiver);
        return;
    }

    Connection connection(context.flow, context.direction);
    const TcpEnd &sender = context.flow.tcp[context.direction];
    if (sender.anchored && !segment.has(tcp_flag::syn))
        context.awaited = next_awaited(sender);
    const bool sender_changed = connection.update_sender(segment);
    if (!context.awaited && sender.anchored)
        context.awaited = sender.next;
    _events.emit_arrival(context, is_first);
    if (sender_changed)
        _events.emit(context, EventKind::state, Hook::sender);

    Accepted accepted;
    if (segment.length != 0 && !context.drop) {
        // Any of the sender's hooks may edit the payload.
        segment.payload = context.packet->payload;
        check_retransmission(context, segment);
        segment.payload = context.packet->payload;
        accepted = accept_payload(context, segment);
    }
    if (context.drop)
        return;

    const bool receiver_changed = connection.update_receiver(segment);
    _events.emit(context, EventKind::packet, Hook::receiver);
    if (receiver_changed)
        _events.emit(context, EventKind::state, Hook::receiver);
    complete(context, accepted);
}

void TcpStage::follow_block(PacketContext &context, Segment segment) {
    if (const Anomaly flaw = reason_to_ignore(context, segment); flaw != Anomaly::none)
        return _events.emit_error(context, flaw, context.direction);
    Connection(context.flow, context.direction).update_numbers(segment);
    Accepted accepted;
    if (segment.length != 0) {
        check_retransmission(context, segment);
        accepted = accept_payload(context, segment);
    }
    complete(context, context.drop ? Accepted{} : accepted);
    normalize(context);
}

/// Returns why a segment must leave the connection as it is, or `none`.
Anomaly TcpStage::reason_to_ignore(PacketContext &context, Segment &segment) {
    TcpEnd &sender = context.flow.tcp[context.direction];
    // The stream ends here, so what was seen far beyond was not part of it.
    if (segment.has(tcp_flag::fin) && !_forwarding && sender.certain &&
        sender.highest - segment.end() > slack)
        retract_jumps(context, context.direction);
    return verifies(context.flow) ? check_segment(context, segment) : Anomaly::none;
}

TcpStage::Accepted TcpStage::accept_payload(PacketContext &context, const Segment &segment) {
    Accepted accepted;
    if (context.drop)
        return accepted;
    if (!context.flow.tcp[context.direction].saw_start)
        revise_start(context, segment);
    if (verifies(context, context.direction) && !context.drop)
        accepted.unverified = verify_resend(context, segment);
    else if (digests(context.flow) && segment.first - context.flow.tcp[context.direction].next < 0)
        compare_digests(context, segment);
    accepted.piece = new_part(context, segment);
    if (accepted.piece.length != 0 && !context.flow.ignored && !context.drop)
        check_new_bytes(context, accepted.piece);
    return accepted;
}

/// The last step, once the verdict lets the segment reach its receiver: reassembles its payload and
/// updates both streams.
void TcpStage::complete(PacketContext &context, const Accepted &accepted) {
    if (accepted.piece.length != 0)
        receive(context, context.direction, accepted.piece);
    update_stream(context, context.direction);
    update_stream(context, opposite(context.direction));
    if (_forwarding && !context.drop)
        withhold_uninspected(context, accepted);
}

void TcpStage::deliver(PacketContext &context, Direction direction, const Chunk &chunk) {
    if (context.flow.tcp[direction].retained && !context.ending)
        _retention.append(stream_name(context.slot, direction), chunk);
    record(context, direction, chunk);
    emit_data(context, direction, chunk);
}

void TcpStage::report_loss(PacketContext &context, Direction direction, Anomaly anomaly,
                           const Chunk &where) {
    _counters.gap_bytes += where.gap;
    if (_forwarding && !context.ending && must_block(context, direction, anomaly, where.gap))
        context.drop = context.flow.blocked = true;
    _events.emit_error(context, anomaly, direction, where);
}

void TcpStage::record(PacketContext &context, Direction direction, const Chunk &chunk) {
    const uint64_t depth = _events.needs(context.flow).history;
    if (depth != 0 && !_histories.append(stream_name(context.slot, direction), chunk, depth))
        _events.emit_error(context, Anomaly::history_limit, direction);
}

void TcpStage::check_retransmission(PacketContext &context, const Segment &segment) {
    const TcpEnd &end = context.flow.tcp[context.direction];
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
    _events.emit(context, EventKind::rexmit, Hook::sender, [&](Event &event) {
        event.chunk = {segment.payload.after(unknown), range.begin};
    });
}

StreamPiece TcpStage::new_part(PacketContext &context, const Segment &segment) {
    const TcpEnd &end = context.flow.tcp[context.direction];
    const int64_t begin = segment.first - end.next;
    const int64_t stop = std::min(begin + segment.length, end.highest - end.next);
    const bool is_news = !is_keep_alive(segment, end);
    if (is_news && offset_of(segment.first, end) < 0)
        _events.emit_error(context, Anomaly::data_before_start, context.direction);
    if (is_news && stop < begin + segment.length)
        _events.emit_error(context, Anomaly::data_after_fin, context.direction);

    const int64_t from = std::max<int64_t>(begin, 0);
    if (from >= stop)
        return {};
    const uint64_t length = stop - from;
    return {end.offset + from, segment.payload.after(from - begin).first(length), length};
}

/// Inline, a segment passes only if the stream can take all of its new bytes as they are.
void TcpStage::check_new_bytes(PacketContext &context, const StreamPiece &piece) {
    const Stream stream = stream_of(context, context.direction);
    Anomaly anomaly = Anomaly::overlap_conflict;
    if (!_reassembler.conflicts(stream, piece)) {
        if (!_forwarding || !_reassembler.would_overflow(stream, piece))
            return;
        anomaly = Anomaly::hold_limit;
    }
    context.drop = _forwarding;
    _events.emit_error(context, anomaly, context.direction, {piece.bytes, piece.offset});
}

void TcpStage::receive(PacketContext &context, Direction direction, const StreamPiece &piece) {
    TcpEnd &end = context.flow.tcp[direction];
    if (context.flow.ignored) {
        _reassembler.discard(end);
        Reassembler::advance(end, piece.offset + piece.length - end.offset);
        return;
    }
    Outlet outlet(*this, context, direction);
    _reassembler.accept(outlet.stream(), piece);
    while (!_forwarding && _reassembler.overflows(outlet.stream()))
        evict_backlog(context, direction);
}

void TcpStage::evict_backlog(PacketContext &context, Direction direction) {
    if (!retract_jumps(context, direction)) {
        _events.emit_error(context, Anomaly::hold_limit, direction);
        _reassembler.skip_hole(Outlet(*this, context, direction).stream());
    }
    update_stream(context, direction);
}

bool TcpStage::retract_jumps(PacketContext &context, Direction direction) {
    bool any = false;
    for (; _reassembler.retract_jump(context.flow.tcp[direction]); any = true)
        _events.emit_error(context, Anomaly::out_of_window, direction);
    return any;
}

void TcpStage::update_stream(PacketContext &context, Direction direction) {
    const TcpEnd &end = context.flow.tcp[direction];
    if (end.held != 0 && _forwarding && verifies(context.flow))
        skip_acknowledged_holes(context, direction);
    if (end.held != 0)
        watch_holes(context, direction);
    else if (end.fin_seen && end.next == end.highest && (end.fin_acked || trusts_fin(context.flow)))
        close(context, direction);
    if (end.retained)
        trim_retained(context, direction);
    _counters.held_memory = _reassembler.backlogs().memory();
}

// Sets the alarm after which a stream's holes are skipped. A hole that the receiver has not
// acknowledged will be filled by a retransmission, however late, so it is skipped only at a limit
// or at the flow's end. An acknowledged hole was missed by the capture, unless the two directions
// were merged slightly out of order, so it gets a short wait.
void TcpStage::watch_holes(PacketContext &context, Direction direction) {
    const TcpEnd &end = context.flow.tcp[direction];
    Backlog &backlog = _reassembler.backlog(end);
    const auto wait = [&](Backlog::Wait reason, uint64_t up_to, Time span) {
        if (backlog.wait == reason)
            return;
        backlog.wait = reason;
        backlog.overdue_at = up_to;
        _alarms.set({context.slot, {Alarms::Purpose::hole, direction}}, _clock + span);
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

void TcpStage::on_alarm(PacketContext &context, Direction direction) {
    const TcpEnd &end = context.flow.tcp[direction];
    if (end.held == 0 || _reassembler.backlog(end).wait == Backlog::Wait::none)
        return;
    const uint64_t overdue_at = _reassembler.backlog(end).overdue_at;
    _reassembler.backlog(end).wait = Backlog::Wait::none;
    if (!_forwarding && !end.ack_seen)
        retract_jumps(context, direction);
    Outlet outlet(*this, context, direction);
    while (end.held != 0 && _reassembler.backlog(end).ranges.front().begin <= overdue_at)
        _reassembler.skip_hole(outlet.stream());
    update_stream(context, direction);
}

void TcpStage::release(PacketContext &context) {
    for (const Direction direction : {to_server, to_client})
        while (context.flow.tcp[direction].held != 0)
            _reassembler.skip_hole(Outlet(*this, context, direction).stream());
}

void TcpStage::finish(PacketContext &context) {
    for (const Direction direction : {to_server, to_client}) {
        if (context.flow.tcp[direction].retained)
            release_retained(context, direction);
    }
    for (const Direction direction : {to_server, to_client}) {
        if (context.flow.ignored)
            return discard(context.flow);
        TcpEnd &end = context.flow.tcp[direction];
        if (end.highest != end.next)
            retract_jumps(context, direction);
        // Without a FIN, only the receiver's ACK shows that the last bytes were missed. An ACK that
        // is ahead by just one may be for a FIN that was missed.
        const int64_t unseen = end.acked - end.highest;
        if (!end.fin_seen && end.flags != 0 && end.certain && end.ack_seen && unseen > 1)
            end.highest = end.acked;
        if (end.highest != end.next) {
            // Bytes that a verdict dropped are not reported as a gap.
            const uint64_t last_held =
                end.held != 0 ? _reassembler.backlog(end).ranges.back().end : 0;
            _reassembler.skip_to(Outlet(*this, context, direction).stream(),
                                 context.flow.blocked ? last_held : end.length());
        }
        close(context, direction);
    }
    _counters.held_memory = _reassembler.backlogs().memory();
}

void TcpStage::close(PacketContext &context, Direction direction) {
    TcpEnd &end = context.flow.tcp[direction];
    if (end.finished || end.offset == 0)
        return;
    end.finished = true;
    if (_events.needs(context.flow).history != 0)
        _histories.retire(stream_name(context.slot, direction));
    _events.emit(context, EventKind::close, Hook::receiver, [&](Event &event) {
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
