#include "rules/stream_inspector.hh"

#include "protocol/ascii.hh"
#include "rules/stream_side.hh"

namespace weir::rules {

StreamInspector::StreamInspector(Detector &detector, const Options &options,
                                 const RuleLimits &limits, RuleCounters &counters,
                                 ParserCounters &parser_counters)
    : _detector(detector), _parser(ParserLimits{limits.memory}, parser_counters),
      _messages(limits.memory, counters.evictions), _flows(options.flows.capacity),
      _counters(counters) {}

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
    if (!_message || _message->inquiry.edition == _detector.edition())
        return;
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

    if (event.chunk.gap != 0 && _message) {
        if (_message->head.present())
            skip_gap(_message->wire, event.chunk.offset);
        else
            finish(Edge::cut);
    }
    _rest = event.chunk;
    if (!_state.http.foreign())
        _owner._parser.handle(_state.http, event, *this);
    take(UINT64_MAX);
    _state.passed[event.direction] = false;
    if (!_message)
        return;
    decide_so_far();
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
    Message &message = *_message;
    if (speaks_http())
        return settle_bits();
    if (message.wire.ends_line())
        return finish(Edge::closed);

    // A sender must not be able to hide a pattern by pausing in the middle for an answer.
    scan();
    decide({Edge::paused, Edge::paused});
    message.wire.keep_last(carry);
    message.decoded.restart(0);
    carry_candidates();
    message.open = false;
    _detector.settle(message.inquiry);
    _owner._messages.keep(ticket());
}

void StreamInspector::Side::settle_bits() {
    if (!is_open() || _message->waits)
        return;
    scan();
    if (uses_bits())
        decide({Edge::open, Edge::open}, Detector::Purpose::flowbits);
}

void StreamInspector::Side::lose_patience() {
    if (!is_open())
        return;
    scan();
    decide({Edge::open, Edge::open}, Detector::Purpose::all);
}

void StreamInspector::Side::on_head(const HttpMessage &head) {
    if (_message && _message->head.present()) { // the parser has evicted it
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
    if (message.origin != head.begin) {
        decide_stray_bytes(head.begin);
        revive_candidates();
    }
    message.body_origin = head.head_end();
    message.body = Message::Body::none;
    message.has_mail = false;
    message.head.assign(head);
    scan_head();
    // The window has left the head's start behind, before rules could know what it was.
    if (head.begin < message.wire.begin() && message.wire.end() == head.head_end()) {
        move_on(message.wire, 0);
        message.wire.restart(head.begin);
        add(message.wire, ascii::bytes_of(head.head()));
    }
}

void StreamInspector::Side::on_body(const HttpMessage &head, const HttpBody &body) {
    if (!is_open() || !_message->head.present())
        on_head(head); // it was evicted
    Message &message = *_message;
    const Bytes bytes = body.chunk.bytes;
    const uint64_t position = message.body_origin + body.chunk.offset;
    if (message.body == Message::Body::none) {
        message.body = body.verbatim ? Message::Body::on_wire : Message::Body::decoded;
        message.decoded.restart(position);
    }
    if (message.body == Message::Body::on_wire)
        return;
    take(body.stream_end);
    if (position != message.decoded.end())
        skip_gap(message.decoded, position);
    add(message.decoded, bytes);
}

void StreamInspector::Side::on_end(const HttpMessage &, const HttpEnd &end) {
    take(end.stream_end);
    finish(end.complete ? Edge::closed : Edge::cut);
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
        move_on(message.decoded, 0);
        revive_candidates();
        message.decoded.restart(_rest.offset);
        message.body_origin = _rest.offset;
        message.body = message.attachments.in_part() ? Message::Body::decoded : Message::Body::none;
    }
}

void StreamInspector::Side::add(Window &window, Bytes bytes) {
    _detector.earn(_message->inquiry, bytes.size, window.end() - window.begin());
    while (!bytes.empty()) {
        if (window.room() == 0) {
            scan();
            const bool is_wire = window.source() == Source::wire;
            decide({is_wire ? Edge::cut : Edge::open, is_wire ? Edge::open : Edge::cut});
            move_on(window, Window::overlap);
        }
        const Bytes part = bytes.first(window.room());
        window.append(part);
        bytes = bytes.after(part.size);
    }
}

void StreamInspector::Side::skip_gap(Window &window, uint64_t position) {
    scan();
    decide({Edge::cut, Edge::cut});
    move_on(window, 0);
    window.restart(position);
}

void StreamInspector::Side::open() {
    if (is_open())
        return;
    if (!_message) {
        _message = &_owner._messages.take(ticket());
        _message->wire.restart(_rest.offset);
        _message->earlier_origin = _rest.offset;
        _message->inquiry.group = &_group;
        _message->inquiry.edition = _detector.edition();
        _message->inquiry.candidates.clear();
        _message->inquiry.credit = _message->inquiry.rereading = 0;
    }
    Message &message = *_message;
    message.open = true;
    message.origin = _rest.offset;
    message.body = Message::Body::none;
    message.decoded.restart(0);
    message.head.clear();
    message.has_mail =
        _group.reads_files && is_mail_port(_occasion.event.flow->destination_port(to_server));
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
    _detector.settle(_message->inquiry);
    _message->wire.restart(0);
    _message->decoded.restart(0);
    _owner._messages.give_back(ticket());
    _message = nullptr;
}

} // namespace weir::rules
