#include "detect/rules/stream_inspector.hh"

#include <algorithm>
#include <utility>

#include "base/ascii.hh"
#include "proto/http/start_line.hh"
#include "detect/rules/stream_side.hh"

namespace weir::detect::rules {
namespace {

/// Below this, a segment is shorter than a full one on all usual paths.
constexpr size_t short_segment = 1200;
/// The segments of one write follow each other more closely than this.
constexpr Time pause_between_writes = 100 * millisecond;

constexpr unsigned memory_percent = 40;
constexpr size_t usual_candidates = 8;

proto::ParserLimits parser_limits(const Options &options, const RuleLimits &limits) {
    proto::ParserLimits parser = proto::ParserLimits::for_engine(options);
    if (limits.memory != 0)
        parser.memory = limits.memory / options.threads;
    return parser;
}

/// Bytes that have waited behind a hole come with another packet than their own.
bool is_in_own_segment(const Event &event) {
    return event.packet && event.packet->payload.data == event.chunk.bytes.data &&
           event.flow->tracked;
}

/// Whether it can miss a match if the HTTP parser does not follow a stream.
bool needs_parser(const Rule &rule) {
    return rule.placed || std::any_of(rule.steps.begin(), rule.steps.end(), [](const Step &step) {
               return step.buffer != Buffer::raw || (step.content() && step.content()->only);
           });
}

/// Whether it reads the decoded body of a request, or else of a response.
bool reads_body(const Rule &rule, bool of_request) {
    return std::any_of(rule.steps.begin(), rule.steps.end(), [&](const Step &step) {
        return step.buffer == (of_request ? Buffer::client_body : Buffer::file) ||
               (step.buffer == Buffer::raw && step.content() && step.content()->only);
    });
}

bool starts_http(Bytes bytes) {
    const std::string_view text = ascii::trim_front(bytes.text());
    return proto::resembles_message(true, text) == proto::Resemblance::yes ||
           proto::resembles_message(false, text) == proto::Resemblance::yes;
}

bool has_plain_length(const proto::HttpMessage &head) {
    const std::string_view length = head.header("content-length");
    return !length.empty() && std::all_of(length.begin(), length.end(), ascii::is_digit) &&
           head.header("transfer-encoding").empty();
}

} // namespace

StreamInspector::StreamInspector(Detector &detector, const Options &options,
                                 const RuleLimits &limits, RuleCounters &counters,
                                 proto::ParserCounters &parser_counters)
    : _detector(detector), _parser(parser_limits(options, limits), parser_counters),
      _messages(options.memory_limit(limits.memory, memory_percent), counters.evictions),
      _flows(options.flows.capacity), _counters(counters) {}

void StreamInspector::handle(const Event &event, Control &control) {
    const auto side = [&](Direction direction) { return Side(*this, event, control, direction); };
    const FlowState &state = _flows[event.slot];
    if (event.kind == EventKind::data) {
        if (state.messages[opposite(event.direction)])
            side(opposite(event.direction)).yield();
        side(event.direction).receive();
    } else if (event.kind == EventKind::close) {
        if (state.messages[opposite(event.direction)])
            side(opposite(event.direction)).settle_bits();
        side(event.direction).close();
    } else {
        for (const Direction direction : {to_server, to_client})
            if (state.messages[direction])
                side(direction).lose_patience();
    }
}

void StreamInspector::forget(uint32_t slot) {
    FlowState &state = _flows[slot];
    _parser.release(state.http);
    for (Ticket &ticket : state.messages)
        _messages.give_back(ticket);
    state.passed = {};
}

StreamInspector::Side::Side(StreamInspector &owner, const Event &event, Control &control,
                            Direction direction)
    : _owner(owner),
      _detector(owner._detector), _occasion{event, control, direction, direction, nullptr},
      _state(owner._flows[event.slot]), _message(owner._messages.find(ticket())),
      _group(group_for(direction)) {
    if (!_message) {
        note_eviction();
        return;
    }
    const std::vector<Candidate> &candidates = _message->inquiry.candidates;
    prefetch_lines(candidates.data(),
                   std::min(candidates.size(), usual_candidates) * sizeof(Candidate));
    if (_detector.is_inline())
        note_forwarded();
    if (_message->inquiry.edition != _detector.edition())
        adopt_rules();
}

void StreamInspector::Side::note_eviction() {
    const Event &event = _occasion.event;
    // What was kept of a finished turn matters only if another one follows.
    const bool goes_on = event.kind == EventKind::data && event.direction == _occasion.direction;
    if (!ticket() || (!_state.open[_occasion.direction] && !goes_on))
        return;
    _owner._messages.give_back(ticket());
    // The end of an HTTP message is not needed for another one.
    if (!_state.open[_occasion.direction] && speaks_http() && starts_http(event.chunk.bytes))
        return;
    const auto applies = [&](RuleId id) {
        return _detector.admits(_detector.index()[id], _occasion);
    };
    if (std::any_of(_group.guards.begin(), _group.guards.end(), applies))
        _occasion.control.report_uninspected(Anomaly::state_evicted);
    else
        _occasion.control.report(Anomaly::state_evicted);
}

void StreamInspector::Side::note_forwarded() {
    const Event &event = _occasion.event;
    const uint64_t number = event.flow->packets[to_server] + event.flow->packets[to_client];
    // One packet may bring several chunks. The packet that got the flow blocked was not forwarded.
    if (event.kind == EventKind::data ? number == _message->packet_number : event.flow->blocked)
        return;
    _message->packet_number = number;
    _message->forwarded = {_message->wire.end(), _message->decoded.end()};
}

void StreamInspector::Side::adopt_rules() {
    _detector.renew(_message->inquiry, _group);
    if (!is_open())
        return;
    enlist();
    _message->wire.scan_again();
    _message->decoded.scan_again();
    scan();
    if (_message->head.present())
        scan_head();
}

void StreamInspector::Side::receive() {
    const Event &event = _occasion.event;
    if (_group.empty && group_for(opposite(event.direction)).empty && !_message)
        return;
    _owner._counters.bytes += event.chunk.bytes.size;
    if (_message)
        _message->wire.expect(event.chunk.bytes.size);

    if (event.chunk.gap != 0 && _message) {
        if (is_open() && _message->head.present())
            skip_gap(_message->wire, event.chunk.offset);
        else
            finish(Edge::cut);
    }
    const bool is_new_write = starts_write();
    if (is_new_write)
        end_write();
    _rest = event.chunk;
    if (!_state.http.foreign())
        _owner._parser.handle(_state.http, event, *this);
    take(UINT64_MAX);
    _state.passed[event.direction] = false;
    if (!_message)
        return;
    if (!is_open())
        return keep();
    note_segment();
    const LastSegment &segment = _message->last_segment;
    decide_so_far(is_new_write && segment.is_pushed && segment.is_short);
    keep();
}

/// TCP does not mark where a sender's writes end. A pushed segment is taken to end one if its sender
/// then pauses, or if it is short and is acknowledged before the next one leaves.
bool StreamInspector::Side::starts_write() const {
    if (!is_open() || speaks_http() || _state.http.in_message(_occasion.direction) ||
        !_message->last_segment.is_pushed || _message->body != Message::Body::none)
        return false;
    const Event &event = _occasion.event;
    const TcpEnd &sender = event.flow->tcp[event.direction];
    return event.time - _message->last_segment.time >= pause_between_writes ||
           (_message->last_segment.is_short && is_in_own_segment(event) && sender.ack_seen &&
            sender.acked == TcpHeader{event.packet->transport}.seq());
}

void StreamInspector::Side::note_segment() {
    const Event &event = _occasion.event;
    const bool is_pushed =
        is_in_own_segment(event) && TcpHeader{event.packet->transport}.has(tcp_flag::psh);
    _message->last_segment = {event.time, is_pushed, event.chunk.bytes.size < short_segment};
}

void StreamInspector::Side::keep() {
    _state.open[_occasion.direction] = _message->open;
    _owner._messages.keep(ticket());
}

void StreamInspector::Side::close() {
    const Event &event = _occasion.event;
    _rest.offset = event.chunk.offset;
    _owner._parser.handle(_state.http, event, *this);
    finish(event.chunk.gap == 0 ? Edge::closed : Edge::cut);
}

void StreamInspector::Side::yield() {
    if (!is_open())
        return;
    if (speaks_http())
        return settle_bits();
    if (_message->wire.ends_line() && !carries_lines())
        return finish(Edge::closed);

    // A sender must not be able to hide a pattern by pausing in the middle for an answer.
    finish_and_carry(Edge::paused);
    keep();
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

void StreamInspector::Side::settle_bits() {
    if (!is_open() || _message->waits)
        return;
    scan();
    Agenda agenda;
    agenda.rules = Agenda::Rules::with_flowbits;
    if (uses_bits())
        decide({Edge::open, Edge::open}, agenda);
}

void StreamInspector::Side::lose_patience() {
    if (!is_open())
        return;
    scan();
    // HTTP says where a message ends, however slow its sender is.
    Agenda agenda;
    agenda.for_blockers = agenda.for_others =
        _message->head.present() ? Assumption::greedy : Assumption::complete;
    decide({Edge::open, Edge::open}, agenda);
}

// The parser needs both streams to follow either, but a bad coding hides only its own body.
void StreamInspector::Side::on_uninspected(Anomaly anomaly) {
    const bool hides_only_body =
        anomaly == Anomaly::bad_encoding && is_open() && _message->head.present();
    const auto is_affected = [&](const Rule &rule, Direction direction) {
        if (!hides_only_body)
            return needs_parser(rule);
        return direction == _occasion.direction && reads_body(rule, _message->head.is_request());
    };
    for (const Direction direction : {to_server, to_client}) {
        const Occasion occasion{_occasion.event, _occasion.control, direction, direction, nullptr};
        for (const RuleId id : group_for(direction).guards)
            if (const Rule &rule = _detector.index()[id];
                is_affected(rule, direction) && _detector.admits(rule, occasion))
                return _occasion.control.report_uninspected(anomaly);
    }
    _occasion.control.report(anomaly);
}

// A server may act on a request line alone, so a rule that would block does not wait for the headers.
void StreamInspector::Side::on_request_line(const proto::HttpMessage &request) {
    if (!_detector.is_inline() || _group.guards.empty())
        return;
    take(UINT64_MAX);
    if (is_open() && !_message->head.present() && !_message->waits && !_message->inquiry.passed)
        decide_request_line(request);
}

void StreamInspector::Side::on_head(const proto::HttpMessage &head) {
    if (is_open() && _message->head.present()) { // the parser has evicted it
        take(head.begin);
        finish(Edge::closed);
    }
    // Its bytes go in first, as they do when it comes in pieces.
    take(head.head_end());
    open();
    Message &message = *_message;
    if (message.origin == message.wire.end()) { // none of them is in view
        message.earlier_origin = std::min(message.earlier_origin, head.begin);
        message.origin = head.begin;
    }
    // The head takes the place of a write that began before it was known to be one. Rules have read
    // from that write's start if the head came in pieces, so they do in any case.
    if (message.write_origin > message.origin && message.write_origin != head.begin) {
        scan();
        decide({Edge::open, Edge::open});
    }
    if (message.origin != head.begin)
        decide_stray_bytes(head.begin);
    message.inquiry.restart();
    message.body_origin = head.head_end();
    message.body = Message::Body::none;
    message.has_mail = false;
    message.has_length = _detector.is_inline() && has_plain_length(head);
    message.head.assign(head);
    scan_head();
    // The window has left the head's start behind, before rules could know what it was.
    if (head.begin < message.wire.mark() && message.wire.end() == head.head_end()) {
        clear(message.wire);
        message.wire.restart(head.begin);
        add(message.wire, ascii::bytes_of(head.head()));
    }
}

void StreamInspector::Side::on_body(const proto::HttpMessage &head, const proto::HttpBody &body) {
    if (!is_open() || !_message->head.present())
        on_head(head); // it was evicted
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
    Agenda agenda;
    agenda.for_blockers = agenda.for_others = Assumption::complete;
    decide({Edge::open, Edge::open}, agenda);
}

void StreamInspector::Side::on_end(const proto::HttpMessage &, const proto::HttpEnd &end) {
    take(end.stream_end);
    // A receiver that is no HTTP program reads on, so a length must not cut a pattern in two.
    if (_detector.is_inline() && !_group.guards.empty() && end.complete && end.next_start.empty() &&
        _occasion.event.kind == EventKind::data && is_open() &&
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
    _message->inquiry.passed |= _state.passed[_occasion.direction];
    if (_message->has_mail)
        return take_mail(until);
    const Bytes bytes = _rest.bytes.first(until - _rest.offset);
    add(_message->wire, bytes);
    _rest = {_rest.bytes.after(bytes.size), _rest.offset + bytes.size};
}

void StreamInspector::Side::take_mail(uint64_t until) {
    Message &message = *_message;
    std::vector<uint8_t> &decoded = _owner._attachment;
    while (until > _rest.offset && !_rest.bytes.empty()) {
        decoded.clear();
        const size_t used =
            message.attachments.read(_rest.bytes.first(until - _rest.offset), decoded);
        add(message.wire, _rest.bytes.first(used));
        add(message.decoded, {decoded.data(), decoded.size()});
        _rest = {_rest.bytes.after(used), _rest.offset + used};
        if (message.attachments.in_part() == (message.body == Message::Body::decoded))
            continue;
        scan();
        decide({Edge::open, Edge::closed});
        clear(message.decoded);
        message.decoded.restart(_rest.offset);
        message.body_origin = _rest.offset;
        message.body = message.attachments.in_part() ? Message::Body::decoded : Message::Body::none;
    }
}

void StreamInspector::Side::add(Window &window, Bytes bytes) {
    _detector.add_bytes(_message->inquiry, bytes.size);
    while (!bytes.empty()) {
        if (window.room() == 0)
            move_on(window);
        const Bytes part = bytes.first(window.room());
        window.append(part);
        bytes = bytes.after(part.size);
    }
}

void StreamInspector::Side::skip_gap(Window &window, uint64_t position) {
    scan();
    decide({window.source() == Source::wire ? Edge::cut : Edge::open, Edge::cut});
    clear(window);
    window.restart(position);
}

void StreamInspector::Side::open() {
    if (is_open())
        return;
    if (carries_http() && starts_http(_rest.bytes))
        finish(Edge::closed);
    if (!_message) {
        _message = &_owner._messages.take(ticket());
        _message->wire.restart(_rest.offset);
        _message->earlier_origin = _rest.offset;
        _message->inquiry.group = &_group;
        _message->inquiry.edition = _detector.edition();
        _message->inquiry.clear();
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
    message.has_mail = _group.reads_files &&
                       proto::is_mail_port(_occasion.event.flow->destination_port(to_server));
    if (message.has_mail)
        message.attachments = {};
    message.inquiry.passed = false;

    enlist();
}

void StreamInspector::Side::finish(Edge edge) {
    if (!_message)
        return;
    if (_message->open) {
        scan();
        decide({edge, edge});
    }
    _message->inquiry.clear();
    _message->wire.restart(0);
    _message->decoded.restart(0);
    _owner._messages.give_back(ticket());
    _message = nullptr;
}

} // namespace weir::detect::rules
