// Finds and reads the heads of a stream's messages.
#include "proto/http/stream.hh"

#include <utility>

#include "proto/segment_order.hh"
#include "base/ascii.hh"
#include "proto/http/start_line.hh"

namespace weir::proto {
namespace {

RequestKind kind_of(const HttpMessage &request, const HttpFraming &framing) {
    if (ascii::same(request.method(), "HEAD"))
        return RequestKind::head;
    if (ascii::same(request.method(), "CONNECT"))
        return RequestKind::connect;
    return framing.upgrade ? RequestKind::upgrade : RequestKind::plain;
}

} // namespace

HttpParser::Stream::Stream(Shared &shared, HttpFlow &flow, Direction direction, const Chunk &chunk,
                           HttpHandler &handler, const Event *event)
    : _shared(shared), _counters(shared.tools.counters), _flow(flow), _side(flow._sides[direction]),
      _other(flow._sides[opposite(direction)]), _handler(handler), _event(event),
      _reader(shared.readers.find(_side.reader)), _input(chunk.bytes.text()),
      _input_end(chunk.offset + chunk.bytes.size), _direction(direction) {
    if (_side.reader && !_reader)
        recover_from_eviction();
    if (chunk.gap != 0)
        skip(chunk.gap);
}

void HttpParser::Stream::read() {
    if (!_flow._preamble.finished(_direction))
        skip_preamble();
    if (!sends_requests() && _flow._extra_response == HttpFlow::Extra::possible && !_input.empty())
        end_excess_bytes();
    // The client may have dropped the response that it did not ask for, or taken it for the answer
    // to its next request. From here on, it is not known where the client thinks that bodies end.
    if (!sends_requests() && _flow._extra_response == HttpFlow::Extra::followed_by_request) {
        _flow._extra_response = HttpFlow::Extra::none;
        report_ambiguous();
    }
    read_input();
    if (_saw_start_line && sends_requests() && _reader && _side.mode <= Mode::resync &&
        _reader->head.accepted() && !may_be_quoted())
        _handler.on_request_line(message());
    _side.in_message = stops_in_message();
    _side.undecided = _side.mode == Mode::fresh && _reader && !_side.in_message;
    _side.reader_address = _reader;
    if (_reader)
        _shared.readers.touch(_side.reader);
}

bool HttpParser::Stream::stops_in_message() {
    if (!_reader)
        return false;
    if (_side.mode > Mode::resync || _reader->head.accepted())
        return true;
    const PrefixMatch prefix_match = resembles_message(sends_requests(), message().head());
    return prefix_match == PrefixMatch::yes ||
           (prefix_match == PrefixMatch::so_far && _side.mode == Mode::between);
}

void HttpParser::Stream::close() {
    if (!_reader) {
        // The message was evicted, so there is nothing to end.
    } else if (_side.mode == Mode::body) {
        end_message(_reader->body.ends_with_stream(), offset());
    } else if (_side.mode == Mode::stray) {
        pass_stray_bytes(_reader->held, offset());
        end_message(true, offset());
    } else if (_side.mode == Mode::optional_body) {
        end_message(true, offset());
    } else if (!cut_head() && _side.mode == Mode::between) {
        report_malformed();
    }
    if (_side.mode != Mode::other_protocol)
        enter_mode(Mode::between);
}

void HttpParser::Stream::report_malformed() {
    ++_counters.malformed;
    _handler.on_anomaly(Anomaly::bad_message);
}

void HttpParser::Stream::report_ambiguous() {
    ++_counters.malformed;
    _handler.on_uninspected(Anomaly::bad_message);
}

void HttpParser::Stream::enter_mode(Mode mode) {
    _shared.readers.release(_side.reader);
    _reader = nullptr;
    _side.mode = mode;
}

void HttpParser::Stream::recover_from_eviction() {
    // The head of a finished response was only kept in case a body should follow after all.
    if (_side.mode == Mode::optional_body && !sends_requests() &&
        may_start_message(false, ascii::trim_front(_input)))
        return enter_mode(Mode::between);
    _handler.on_uninspected(Anomaly::state_evicted);
    _flow._synchronized = false;
    enter_mode(Mode::resync);
}

void HttpParser::Stream::skip(uint64_t gap) {
    const uint64_t begin = offset() - gap;
    _flow._preamble.give_up(_direction);
    std::optional<uint64_t> lost_message;
    if (_side.mode == Mode::body) {
        if (_reader->body.skip(gap)) {
            if (_reader->body.done())
                end_body();
            return;
        }
        end_message(false, begin);
    } else if (_side.mode == Mode::optional_body || _side.mode == Mode::stray) {
        end_message(true, begin);
        lost_message = begin;
    } else if (!(_reader && cut_head()) && _side.mode != Mode::resync) {
        lost_message = begin;
    }
    _flow._synchronized = false;
    _flow._pairing.note_gap(_shared.backlogs, sends_requests(), lost_message);
    enter_mode(Mode::resync);
}

void HttpParser::Stream::skip_preamble() {
    const size_t size = _flow._preamble.skip(_direction, _input, Preamble::Connect::is_request);
    if (size == 0)
        return;
    _input.remove_prefix(size);
    enter_mode(Mode::fresh);
}

void HttpParser::Stream::read_input() {
    while (!_input.empty() && _side.mode != Mode::other_protocol) {
        if (_side.mode == Mode::body)
            read_body();
        else if (_side.mode == Mode::optional_body)
            read_optional_body();
        else if (_side.mode == Mode::stray)
            read_stray_bytes();
        else
            read_head();
    }
    if (_reader)
        message().keep();
}

/// Reads the bytes that were consumed last once more, in the present mode.
void HttpParser::Stream::read_again(const std::string &bytes) {
    const uint64_t end = std::exchange(_input_end, offset());
    const std::string_view rest = std::exchange(_input, bytes);
    read_input();
    _input = rest;
    _input_end = end;
}

void HttpParser::Stream::read_head() {
    using Progress = HttpHeadReader::Progress;
    if (!_reader) {
        _input = ascii::trim_front(_input);
        if (_input.empty())
            return;
        _reader = &_shared.readers.acquire(_side.reader);
        _reader->head.start(_direction, offset());
        _reader->held.clear();
    }
    HttpHeadReader &head = _reader->head;
    switch (head.read(_input, _shared.tools.limits.head_size)) {
    case Progress::more:
        if (!head.accepted() && cannot_be_http())
            refuse_line();
        break;
    case Progress::start_line:
        if (!accept_line())
            refuse_line();
        else if (head.simple())
            begin_message();
        else
            note_start_line();
        break;
    case Progress::done:
        if (is_quoted_line())
            refuse_line();
        else
            begin_message();
        break;
    case Progress::oversized:
        if (!is_quoted_line() && (cut_head() || _side.mode == Mode::between)) {
            ++_counters.oversized;
            _handler.on_uninspected(Anomaly::message_limit);
            enter_mode(Mode::resync);
        } else {
            refuse_line();
        }
        break;
    }
}

void HttpParser::Stream::note_start_line() {
    _saw_start_line = true;
    set_transaction(_flow._pairing.next_request_number());
}

/// A midstream connection may carry anything, such as a log or source code that quotes a start
/// line. So the first start line that a search finds there counts only if well-formed headers
/// follow it.
bool HttpParser::Stream::is_quoted_line() {
    return may_be_quoted() && !_reader->head.regular();
}

bool HttpParser::Stream::may_be_quoted() {
    return _flow._midstream && !_flow._recognised && message().begin != 0;
}

/// Whether to refuse a line before its end. That is done only where the rest cannot matter.
bool HttpParser::Stream::cannot_be_http() {
    if (_side.mode == Mode::resync)
        return searched_enough();
    return must_start_here() && !may_start_message(sends_requests(), message().head());
}

bool HttpParser::Stream::accept_line() {
    HttpHeadReader &head = _reader->head;
    if (_side.mode != Mode::resync && head.accept(sends_requests()))
        return true;
    if (must_start_here() || searched_enough())
        return false;
    size_t start = find_start_line(sends_requests(), message().head());
    if (start == std::string_view::npos && _flow._midstream && !_flow._recognised) {
        start = find_start_line(!sends_requests(), message().head());
        _flow._reversed ^= start != std::string_view::npos;
    }
    // A midstream connection is usually first seen between two messages. So its first line is
    // parsed leniently, even if the stricter search found no start line in it.
    if (start == std::string_view::npos && message().begin == 0)
        start = 0;
    if (start == std::string_view::npos || !head.accept(sends_requests(), start))
        return false;
    if (_side.mode == Mode::between)
        report_malformed();
    _counters.resumed += message().begin != 0;
    return true;
}

void HttpParser::Stream::refuse_line() {
    if (_side.mode == Mode::resync)
        return enter_mode(searched_enough() ? Mode::other_protocol : Mode::resync);
    if (!sends_requests() && (_side.mode == Mode::between || awaited()))
        return begin_headless_response(!may_lack_head());
    if (_side.mode == Mode::between)
        report_malformed();
    enter_mode(_side.mode == Mode::fresh ? Mode::other_protocol : Mode::resync);
}

/// Passes on as much of a head as there is. False if it does not even begin like one.
bool HttpParser::Stream::cut_head() {
    HttpHeadReader &head = _reader->head;
    if (!head.accepted() && (_side.mode == Mode::resync || !head.accept(sends_requests())))
        return false;
    head.truncate();
    begin_message();
    return true;
}

void HttpParser::Stream::begin_message() {
    bool has_body = true;
    if (sends_requests())
        pair_request();
    else
        has_body = pair_response();
    ++_counters.messages;
    _flow._recognised = true;
    _flow._preamble.give_up(_direction);
    if (_other.mode == Mode::other_protocol && (sends_requests() || !_reader->opens_tunnel))
        _other.mode = sends_requests() && _flow._synchronized ? Mode::between : Mode::resync;

    const HttpFraming &framing = _reader->head.framing();
    HttpFraming no_body;
    no_body.length = 0;
    begin_body(has_body ? framing : no_body);
    if (message().truncated)
        return end_message(false, message().head_end());
    if (framing.ambiguous)
        report_ambiguous();
    else if (framing.malformed)
        report_malformed();

    if (!has_body && !_reader->opens_tunnel &&
        (framing.declares_body() || framing.codings.count != 0)) {
        // Some clients read a body that is declared, even where there must be none.
        _handler.on_end(message(), {offset(), 0, true});
        _reader->is_open = false;
        _reader->past_end = !framing.declares_body();
        _side.mode = Mode::optional_body;
    } else if (_reader->body.done()) {
        end_body();
    }
}

void HttpParser::Stream::set_transaction(uint32_t number) {
    message().transaction = number;
    message().first_transaction = number >= _flow._first_in_tunnel ? _flow._first_in_tunnel : 0;
}

void HttpParser::Stream::pair_request() {
    HttpReader *response = _shared.readers.find(_other.reader);
    if (response && _flow._saw_request && !_flow._pairing.awaits_response())
        note_excess_bytes(*response);
    const RequestKind kind = kind_of(message(), _reader->head.framing());
    const HttpPairing::Match match = _flow._pairing.add_request(_shared.backlogs, position(), kind);
    set_transaction(match.transaction);
    _flow._simple = _reader->head.simple();
    _flow._saw_request = true;
    if (_flow._extra_response == HttpFlow::Extra::seen)
        _flow._extra_response = HttpFlow::Extra::followed_by_request;
    _reader->opens_tunnel = kind == RequestKind::connect || kind == RequestKind::upgrade;

    // The capture had the response before this HEAD request, so the response was assumed to have a
    // body.
    if (response && match.found && kind == RequestKind::head && _other.mode == Mode::body &&
        response->head.message().head_end() == _other.offset)
        _other.mode = Mode::optional_body;
}

/// Called at a new request, if the server has sent bytes beyond its last response. The client may
/// drop those bytes, and expect a status line next.
void HttpParser::Stream::note_excess_bytes(HttpReader &response) {
    if (_other.mode == Mode::stray && response.held.empty()) {
        response.past_end = true;
        _other.mode = Mode::optional_body;
    } else if (_flow._synchronized && _flow._extra_response == HttpFlow::Extra::none &&
               (_other.mode == Mode::between || !response.held.empty())) {
        _flow._extra_response = HttpFlow::Extra::possible;
    }
}

/// Returns whether the response may have a body.
bool HttpParser::Stream::pair_response() {
    HttpMessage &response = message();
    const MessagePosition place = position();
    const bool request_begun = _other.reader && _other.mode <= Mode::resync;
    if (place.acked != MessagePosition::unknown && place.acked > _other.offset &&
        _other.mode == Mode::between)
        _flow._pairing.note_unseen_request(_shared.backlogs);
    const bool request_may_follow =
        request_begun ||
        (place.acked != MessagePosition::unknown &&
         (place.acked > _other.offset || (!_flow._saw_request && _flow._synchronized)));
    const HttpPairing::Match match = _flow._pairing.add_response(
        _shared.backlogs, place, response.is_interim(), request_may_follow);
    set_transaction(match.transaction);
    response.is_pairing_uncertain = match.is_uncertain;
    response.precedes_request = !match.found && request_may_follow && !awaited();
    response.unpaired = !match.found && !response.precedes_request;
    if (const Anomaly loss = _flow._pairing.take_loss(); loss != Anomaly::none) {
        _counters.pipeline_limited += loss == Anomaly::message_limit;
        _flow._synchronized = false;
        _handler.on_uninspected(loss);
    }
    if (response.unpaired && !response.is_interim() && _flow._saw_request && _flow._synchronized)
        _flow._extra_response = HttpFlow::Extra::seen;

    // A client that is refused need not send the body that it has announced.
    const unsigned status = response.status;
    HttpReader *request = status >= 300 ? _shared.readers.find(_other.reader) : nullptr;
    if (request && _other.mode == Mode::body && request->head.framing().expects_continue &&
        request->head.message().transaction == match.transaction &&
        request->head.message().head_end() == _other.offset)
        _other.mode = Mode::optional_body;

    const bool may_upgrade =
        match.kind == RequestKind::upgrade || match.kind == RequestKind::unknown;
    _reader->opens_tunnel =
        (status == 101 && may_upgrade) || (status / 100 == 2 && match.kind == RequestKind::connect);
    // A response without a head (HTTP/0.9) is all body, whatever the request was.
    return response.head().empty() || !(status / 100 == 1 || status == 204 || status == 304 ||
                                        match.kind == RequestKind::head || _reader->opens_tunnel);
}

MessagePosition HttpParser::Stream::position() {
    const uint64_t begin = message().begin;
    std::optional<uint64_t> acked = _flow._pairing.take_ack(_shared.backlogs, _direction, begin);
    if (!acked && _event && carries_chunk(*_event))
        acked = acknowledged(*_event);
    return {begin, acked.value_or(MessagePosition::unknown)};
}

} // namespace weir::proto
