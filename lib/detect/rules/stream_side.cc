#include "detect/rules/stream_side.hh"

#include <algorithm>
#include <utility>

#include "base/ascii.hh"

namespace weir::detect::rules {
namespace {

/// A segment below this size is smaller than the MSS of any usual path.
constexpr size_t short_segment = 1200;
/// The segments of one write follow each other more closely than this.
constexpr Time pause_between_writes = 100 * millisecond;

constexpr size_t usual_candidates = 8;

/// Whether the event's bytes are those of its own packet. Bytes that waited behind a hole are
/// delivered with the later packet that filled it.
bool is_in_own_segment(const Event &event) {
    return event.packet && event.packet->payload.data == event.chunk.bytes.data &&
           event.flow->tracked;
}

/// Whether the rule can miss a match if the HTTP parser does not follow the stream.
bool needs_parser(const Rule &rule) {
    return rule.position_dependent || rule.reads_body_by_service ||
           std::any_of(rule.steps.begin(), rule.steps.end(), [](const Step &step) {
               return step.buffer != Buffer::raw || (step.content() && step.content()->only);
           });
}

/// Whether the rule reads the decoded body of a request or, without `of_request`, of a response.
bool reads_body(const Rule &rule, bool of_request) {
    if (of_request && rule.reads_body_by_service)
        return true;
    return std::any_of(rule.steps.begin(), rule.steps.end(), [&](const Step &step) {
        return (is_body(step.buffer) && (step.buffer == Buffer::client_body) == of_request) ||
               (step.buffer == Buffer::raw && step.content() && step.content()->only);
    });
}

} // namespace

StreamInspector::Side::Side(StreamInspector &owner, const Event &event, Control &control,
                            Direction direction)
    : MessageReader(owner._detector, {event, control, direction, direction, nullptr},
                    owner.group_for(event, direction),
                    owner._messages.find(owner._flows[event.slot].messages[direction])),
      _owner(owner), _state(owner._flows[event.slot]) {
    if (!_message) {
        note_eviction();
        return;
    }
    const std::vector<Candidate> &candidates = _message->match_state.candidates;
    prefetch_lines(candidates.data(),
                   std::min(candidates.size(), usual_candidates) * sizeof(Candidate));
    if (_detector.is_inline())
        note_forwarded();
    if (_message->match_state.generation != _detector.generation())
        adopt_rules();
}

void StreamInspector::Side::note_eviction() {
    const Event &event = _context.event;
    // If the evicted state was only the kept end of a finished turn, its loss matters only when
    // this direction sends again.
    const bool goes_on = event.kind == EventKind::data && event.direction == _context.direction;
    if (!handle() || (!_state.open[_context.direction] && !goes_on))
        return;
    _owner._messages.release(handle());
    // The kept end of an HTTP message is not needed if a new HTTP message starts here.
    if (!_state.open[_context.direction] && speaks_http() &&
        _owner._http.starts_message(event.chunk.bytes))
        return;
    _detector.report_limit(Anomaly::state_evicted, _group, _context);
}

void StreamInspector::Side::note_forwarded() {
    const Event &event = _context.event;
    const uint64_t number = event.flow->packets[to_server] + event.flow->packets[to_client];
    // One packet may bring several chunks. The packet that got the flow blocked was not forwarded.
    if (event.kind == EventKind::data ? number == _message->packet_number : event.flow->blocked)
        return;
    _message->packet_number = number;
    _message->forwarded = {_message->wire.end(), _message->decoded.end()};
}

void StreamInspector::Side::adopt_rules() {
    _detector.renew(_message->match_state, _group);
    if (!is_open())
        return;
    add_candidates();
    // The new rules may read fields that the old ones did not.
    if (_message->head.present() && (spoken().confirmed >> _owner._http_number & 1) != 0)
        if (const Transaction *current = _owner._client.layer().current_transaction(
                _context.event.slot, 1U << _owner._http_number, _context.direction,
                _context.control.arena()))
            _message->head.assign({_owner._http_number, current}, _group.fields,
                                  _detector.index().set().buffers, _detector.transform_scratch());
    scan_again();
}

bool StreamInspector::Side::before_parsing() {
    const Event &event = _context.event;
    _rest = event.chunk;
    if (event.kind == EventKind::close)
        return true;
    if (!_message && (_detector.has_passed(event) ||
                      (_group.empty && group_for(opposite(event.direction)).empty &&
                       !_detector.index().reads_protocols())))
        return false;
    _owner._counters.bytes += event.chunk.bytes.size;
    if (_message)
        _message->wire.prefetch_tail(event.chunk.bytes.size);

    if (event.chunk.gap != 0 && _message) {
        if (is_open() && _message->head.present())
            skip_gap(_message->wire, event.chunk.offset);
        else
            finish(Edge::cut);
    }
    _is_new_write = starts_write();
    if (_is_new_write)
        end_write();
    return true;
}

void StreamInspector::Side::after_parsing() {
    const Event &event = _context.event;
    if (event.kind == EventKind::close)
        return finish(event.chunk.gap == 0 ? Edge::closed : Edge::cut);
    take(UINT64_MAX);
    _state.passed[event.direction] = false;
    if (!_message)
        return;
    if (!is_open())
        return save_state();
    note_segment();
    const LastSegment &segment = _message->last_segment;
    decide_so_far(_is_new_write && segment.is_pushed && segment.is_short);
    save_state();
}

/// TCP does not mark where a sender's writes end. A pushed segment is taken to end one if its sender
/// then pauses, or if it is short and is acknowledged before the next one leaves.
bool StreamInspector::Side::starts_write() const {
    if (!is_open() || speaks_http() || http().is_in_message || !_message->last_segment.is_pushed ||
        _message->body != Message::Body::none)
        return false;
    const Event &event = _context.event;
    const TcpEnd &sender = event.flow->tcp[event.direction];
    return event.time - _message->last_segment.time >= pause_between_writes ||
           (_message->last_segment.is_short && is_in_own_segment(event) && sender.ack_seen &&
            sender.acked == TcpHeader{event.packet->transport}.seq());
}

void StreamInspector::Side::note_segment() {
    const Event &event = _context.event;
    const bool is_pushed =
        is_in_own_segment(event) && TcpHeader{event.packet->transport}.has(tcp_flag::psh);
    _message->last_segment = {event.time, is_pushed, event.chunk.bytes.size < short_segment};
}

void StreamInspector::Side::save_state() {
    _state.open[_context.direction] = _message->open;
    _owner._messages.touch(handle());
}

void StreamInspector::Side::on_direction_change() {
    if (!is_open())
        return;
    if (speaks_http())
        return flush_flowbits();
    if (_message->wire.ends_line() && !carries_lines())
        return finish(Edge::closed);

    // A sender must not be able to hide a pattern by pausing in the middle for an answer.
    finish_and_carry(Edge::paused);
    save_state();
}

/// Ends the message, but keeps its last bytes for a match that goes on in the next one.
void StreamInspector::Side::finish_and_carry(Edge body_edge) {
    scan();
    decide({Edge::paused, body_edge});
    if (_message->wire.ends_line())
        _message->earlier_origin = _message->wire.end();
    _message->wire.keep_last(carry);
    _message->decoded.restart(0);
    carry_candidates();
    _message->open = false;
}

void StreamInspector::Side::flush_flowbits() {
    if (!is_open() || _message->waits)
        return;
    scan();
    RoundPlan round_plan;
    round_plan.rules = RoundPlan::Rules::with_flowbits;
    if (uses_bits())
        decide({Edge::open, Edge::open}, round_plan);
}

void StreamInspector::Side::on_timeout() {
    if (!is_open())
        return;
    scan();
    // HTTP says where a message ends, however slow its sender is.
    RoundPlan round_plan;
    round_plan.for_blockers = round_plan.for_others =
        _message->head.present() ? Assumption::greedy : Assumption::complete;
    decide({Edge::open, Edge::open}, round_plan);
}

// Whether the parser's anomaly could hide a match from a guard. The parser needs both directions to
// follow either, so most anomalies affect both. A bad content encoding hides only its own body.
bool StreamInspector::Side::must_block(Anomaly anomaly) {
    const bool hides_only_body =
        anomaly == Anomaly::bad_encoding && is_open() && _message->head.present();
    const auto is_affected = [&](const Rule &rule, Direction direction) {
        if (!hides_only_body)
            return needs_parser(rule);
        return direction == _context.direction && reads_body(rule, _message->is_request);
    };
    for (const Direction direction : {to_server, to_client}) {
        const MatchContext context{_context.event, _context.control, direction, direction, nullptr};
        for (const RuleId id : group_for(direction).guards)
            if (const Rule &rule = _detector.index()[id];
                is_affected(rule, direction) && _detector.admits(rule, context))
                return true;
    }
    return false;
}

// A server may act on a request line alone, so a rule that would block does not wait for the headers.
void StreamInspector::Side::on_request_line(const MessageHead &request) {
    if (!_detector.is_inline() || _group.guards.empty())
        return;
    take(UINT64_MAX);
    if (is_open() && !_message->head.present() && !_message->waits && !_message->match_state.passed)
        decide_request_line(request);
}

void StreamInspector::Side::on_head(const MessageHead &head) {
    if (is_open() && _message->head.present()) { // the parser has evicted the previous message
        take(head.begin);
        finish(Edge::closed);
    }
    // Add the head's bytes to the window first, as happens when a head arrives in several segments.
    take(head.end());
    open();
    Message &message = *_message;
    if (message.origin == message.wire.end()) { // none of the head's bytes is in the window
        message.earlier_origin = std::min(message.earlier_origin, head.begin);
        message.origin = head.begin;
    }
    // From now on, the head's start replaces the start of the latest write as
    // `Interpretations::inner`. If the head had come in several segments, rules would have read
    // from that write's start, so evaluate them from there once, to get the same result.
    if (message.write_origin > message.origin && message.write_origin != head.begin) {
        scan();
        decide({Edge::open, Edge::open});
    }
    if (message.origin != head.begin)
        decide_stray_bytes(head.begin);
    message.match_state.restart();
    message.body_origin = head.end();
    message.body = Message::Body::none;
    message.text.abandon();
    message.has_length = _detector.is_inline() && head.has_plain_length(head.fields);
    message.head_begin = head.begin;
    message.head_end = head.end();
    message.is_request = head.is_request;
    _detector.read_head(message.match_state, message.head,
                        {_owner._http_number, &head.fields, head.text}, _context);
    // The window slid past the start of the head before the head was complete. Refill it from the
    // parser's copy.
    if (head.begin < message.wire.mark() && message.wire.end() == head.end()) {
        clear(message.wire);
        message.wire.restart(head.begin);
        add(message.wire, ascii::bytes_of(head.text));
    }
}

void StreamInspector::Side::on_body(const MessageHead &head, const BodyPiece &piece) {
    if (!is_open() || !_message->head.present())
        on_head(head); // the message was evicted, so rebuild it
    const Dialect dialect = _detector.index().set().dialect;
    if (dialect == Dialect::suricata)
        add_to_body(piece);
    else
        _message->text.add(piece, head.content_type, head.is_request, _owner._parsing->narrowed,
                           [&](const BodyPiece &narrow) { add_to_body(narrow); });
    if (head.is_request && dialect != Dialect::snort2)
        pass_on_request_body(head, piece);
}

/// Lets the rules that transform a request's body read it.
void StreamInspector::Side::pass_on_request_body(const MessageHead &head, const BodyPiece &piece) {
    BodyInspector &bodies = _owner._bodies;
    if (piece.chunk.offset == 0 || !bodies.is_open(_context.event.slot, request_body_id()))
        bodies.open(http_call(), request_body_id(),
                    {Route::Kind::request_body, _owner._http_number, to_server, 0},
                    {_owner._http_number,
                     &head.fields,
                     head.text,
                     {},
                     nullptr,
                     ascii::bytes_of(head.text)});
    bodies.add(http_call(), request_body_id(), piece.chunk);
}

void StreamInspector::Side::add_to_body(const BodyPiece &body) {
    Message &message = *_message;
    const Bytes bytes = body.chunk.bytes;
    const uint64_t position = message.body_origin + body.chunk.offset;
    if (message.body == Message::Body::none) {
        message.body = body.verbatim ? Message::Body::on_wire : Message::Body::decoded;
        message.decoded.restart(position);
        message.forwarded[1] = 0;
    }
    if (message.body == Message::Body::on_wire)
        return;
    take(body.stream_end);
    if (position != message.decoded.end())
        skip_gap(message.decoded, position);
    add(message.decoded, bytes);
}

// Most receivers take the message to be whole here, so a rule that waits for its end is judged now.
void StreamInspector::Side::on_declared_end(uint64_t stream_end) {
    take(stream_end);
    if (!is_open())
        return;
    scan();
    RoundPlan round_plan;
    round_plan.for_blockers = round_plan.for_others = Assumption::complete;
    decide({Edge::open, Edge::open}, round_plan);
}

void StreamInspector::Side::on_end(const MessageEnd &end) {
    _owner._bodies.close(http_call(), request_body_id(), {end.complete, end.body_end.gap});
    if (is_open() && _message->head.present())
        _message->text.finish([&](const BodyPiece &narrow) { add_to_body(narrow); });
    take(end.stream_end);
    // A receiver that does not speak HTTP reads past the end of the message. So keep the last
    // bytes, or a sender could use the message's length to split a pattern in two.
    if (_detector.is_inline() && !_group.guards.empty() && end.complete && end.next_start.empty() &&
        _context.event.kind == EventKind::data && is_open() &&
        (!_message->wire.ends_line() || carries_lines()))
        return finish_and_carry(Edge::closed);
    finish(end.complete ? Edge::closed : Edge::cut);
    if (end.next_start.empty() || _rest.offset != end.stream_end)
        return;
    const Chunk start{ascii::bytes_of(end.next_start), end.stream_end - end.next_start.size()};
    const Chunk rest = std::exchange(_rest, start);
    take(end.stream_end);
    _rest = rest;
}

/// Moves the event's bytes before the stream offset `until` into the message.
void StreamInspector::Side::take(uint64_t until) {
    if (until <= _rest.offset || _rest.bytes.empty())
        return;
    open();
    _message->match_state.passed |= _state.passed[_context.direction];
    if (_parts_taken < _owner._parsing->parts.size())
        take_parts(until);
    take_wire(until);
}

void StreamInspector::Side::take_wire(uint64_t until) {
    const Bytes bytes = _rest.bytes.first(until - std::min(until, _rest.offset));
    if (bytes.empty())
        return;
    add(_message->wire, bytes);
    _rest = {_rest.bytes.after(bytes.size), _rest.offset + bytes.size};
}

void StreamInspector::Side::on_part(const PartPiece &piece) {
    Parsing &parsing = *_owner._parsing;
    parsing.parts.push_back({parsing.part_bytes.size(), piece.decoded.size, piece.stream_end,
                             piece.is_first, piece.is_last});
    parsing.part_bytes.insert(parsing.part_bytes.end(), piece.decoded.begin(), piece.decoded.end());
}

/// A part of a mail takes the place of a body, unless the message is one of HTTP.
void StreamInspector::Side::take_parts(uint64_t until) {
    const Parsing &parsing = *_owner._parsing;
    while (_parts_taken < parsing.parts.size() && parsing.parts[_parts_taken].stream_end <= until) {
        const Parsing::Part &part = parsing.parts[_parts_taken++];
        if (_message->head.present())
            continue;
        if (part.is_first)
            take_wire(part.stream_end);
        if (part.is_first || _message->body != Message::Body::decoded)
            replace_part(Message::Body::decoded);
        take_wire(part.stream_end);
        if (part.size != 0)
            add(_message->decoded, {&parsing.part_bytes[part.begin], part.size});
        if (part.is_last)
            replace_part(Message::Body::none);
    }
}

void StreamInspector::Side::replace_part(Message::Body next) {
    Message &message = *_message;
    scan();
    decide({Edge::open, Edge::closed});
    clear(message.decoded);
    message.decoded.restart(_rest.offset);
    message.body_origin = _rest.offset;
    message.body = next;
}

void StreamInspector::Side::open() {
    if (is_open())
        return;
    if (carries_http() && _owner._http.starts_message(_rest.bytes))
        finish(Edge::closed);
    if (!_message) {
        _message = &_owner._messages.acquire(handle());
        _message->wire.restart(_rest.offset);
        _message->earlier_origin = _rest.offset;
        _message->match_state.group = &_group;
        _message->match_state.generation = _detector.generation();
        _message->match_state.clear();
        _message->forwarded = {};
        _message->packet_number = 0;
        if (_detector.is_inline())
            note_forwarded();
    }
    Message &message = *_message;
    message.open = true;
    message.origin = message.write_origin = _rest.offset;
    message.last_segment = {};
    message.body = Message::Body::none;
    message.decoded.restart(0);
    message.head.clear();
    message.match_state.passed = false;

    add_candidates();
}

void StreamInspector::Side::finish(Edge edge) {
    if (!_message)
        return;
    if (_message->open) {
        scan();
        decide({edge, edge});
    }
    _message->empty();
    _owner._messages.release(handle());
    _message = nullptr;
}

} // namespace weir::detect::rules
