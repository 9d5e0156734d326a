// Reads what follows a head: its body, and any bytes that stray from the declared framing.
#include <utility>

#include "base/ascii.hh"
#include "proto/http/start_line.hh"
#include "proto/http/stream.hh"

namespace weir::proto {
namespace {

/// What ends a run of stray bytes. Some browsers search for the next response in this way.
constexpr std::string_view status_marker = "http/1.";
/// So few stray bytes cannot be content, and all browsers skip them.
constexpr uint64_t harmless_stray_bytes = 4;

/// How many of the last bytes of `text` may be the start of the marker.
size_t partial_marker_size(std::string_view text) {
    size_t size = std::min(text.size(), status_marker.size() - 1);
    while (!ascii::starts_with(status_marker, text.substr(text.size() - size)))
        --size;
    return size;
}

} // namespace

void HttpParser::Stream::begin_body(const HttpFraming &framing) {
    _side.mode = Mode::body;
    _reader->is_open = true;
    _reader->past_end = false;
    _reader->stray_bytes = 0;
    _reader->body.start(framing, message());
    _handler.on_head(message());
}

/// What was taken for a status line is the start of an HTTP/0.9 body, or else of stray bytes.
void HttpParser::Stream::begin_headless_response(bool stray) {
    const std::string taken(message().head());
    _reader->head.omit();
    if (stray) {
        report_malformed();
        message().stray = true;
        _reader->opens_tunnel = false;
        // Some clients take an answer that lacks a head for HTTP/0.9, and read it to the end.
        HttpFraming framing;
        framing.uncertain = _side.mode == Mode::fresh;
        begin_body(framing);
        _side.mode = Mode::stray;
    } else {
        begin_message();
    }
    read_again(taken);
}

void HttpParser::Stream::read_body() {
    const HttpBodyReader::Progress progress = _reader->body.read(_input, sink(_input_end));
    if (progress == HttpBodyReader::Progress::done)
        end_body();
    else if (progress == HttpBodyReader::Progress::corrupt)
        end_message(false, offset());
}

/// The next bytes start a message if they look like one, and otherwise belong to this one.
void HttpParser::Stream::read_optional_body() {
    std::string &held = _reader->held;
    if (held.empty() && !_reader->is_open)
        _input = ascii::trim_front(_input);
    PrefixMatch prefix_match = PrefixMatch::so_far;
    while (prefix_match == PrefixMatch::so_far && !_input.empty()) {
        held += ascii::take(_input, 1);
        prefix_match = resembles_message(sends_requests(), held);
    }
    if (prefix_match == PrefixMatch::so_far)
        return;
    if (prefix_match == PrefixMatch::yes)
        return await_next_message();
    add_held_to_body();
}

void HttpParser::Stream::add_held_to_body() {
    const bool past_end = _reader->past_end;
    if (!_reader->is_open) {
        report_malformed();
        message().stray = true;
        HttpFraming framing = _reader->head.framing();
        framing.may_end_early = true;
        begin_body(framing);
    }
    if (past_end)
        _reader->body.extend();
    _side.mode = past_end ? Mode::stray : Mode::body;
    read_again(std::exchange(_reader->held, {}));
}

/// Called at the server's first byte after a request, if its bytes before that request looked like
/// the start of a status line. Unless this byte continues that line, they were ordinary excess
/// bytes, which the client may have dropped.
void HttpParser::Stream::end_excess_bytes() {
    _flow._extra_response = HttpFlow::Extra::none;
    if (!_reader)
        return;
    const std::string_view begun = _side.mode == Mode::between ? message().head() : _reader->held;
    const std::string line = std::string(begun.substr(0, status_marker.size())) + _input.front();
    if (_side.mode == Mode::stray ? ascii::starts_with(status_marker, line)
                                  : may_start_message(false, line)) {
        _flow._extra_response = HttpFlow::Extra::followed_by_request;
        return;
    }
    if (_side.mode == Mode::between)
        begin_headless_response(true);
    else if (_side.mode == Mode::optional_body)
        add_held_to_body();
    if (_side.mode != Mode::stray)
        return;
    pass_stray_bytes(std::exchange(_reader->held, {}), offset());
    _reader->past_end = true;
    _side.mode = Mode::optional_body;
}

void HttpParser::Stream::read_stray_bytes() {
    std::string &held = _reader->held;
    if (held.empty()) {
        const size_t marker = ascii::find(_input, status_marker);
        const size_t size = std::min(marker, _input.size() - partial_marker_size(_input));
        const std::string_view bytes = ascii::take(_input, size);
        pass_stray_bytes(bytes, offset());
    }
    held += ascii::take(_input, 1);
    if (ascii::same(held, status_marker))
        return await_next_message();
    const size_t kept = partial_marker_size(held);
    pass_stray_bytes(std::string_view(held).substr(0, held.size() - kept), offset() - kept);
    held.erase(0, held.size() - kept);
}

void HttpParser::Stream::pass_stray_bytes(std::string_view bytes, uint64_t end) {
    _reader->stray_bytes += bytes.size();
    _reader->body.read(bytes, sink(end));
}

/// The held bytes have turned out to start a message.
void HttpParser::Stream::await_next_message() {
    // A client that reads on takes the new response for more of the body.
    if (!sends_requests() && _reader->is_open && _reader->body.uncertain() &&
        (!awaited() || _reader->stray_bytes > harmless_stray_bytes))
        report_ambiguous();
    _counters.resumed += _side.mode == Mode::stray;
    const std::string held = std::exchange(_reader->held, {});
    // The handler may have seen the held bytes in an earlier chunk. They always count for both
    // messages, so that the result does not depend on how the stream was segmented.
    end_message(true, offset(), held);
    read_again(held);
}

/// The end that the head gives is reached.
void HttpParser::Stream::end_body() {
    if (sends_requests() || !_reader->body.uncertain())
        return end_message(true, offset());
    _handler.on_declared_end(offset());
    _reader->past_end = true;
    _side.mode = Mode::optional_body;
}

void HttpParser::Stream::end_message(bool complete, uint64_t stream_end,
                                     std::string_view next_start) {
    if (_reader->is_open) {
        _reader->body.finish(sink(stream_end));
        _handler.on_end(message(), {stream_end, _reader->body.size(), complete, next_start,
                                    _reader->body.end(), complete && _reader->opens_tunnel,
                                    _reader->body.is_intact(), _reader->body.ends_with_stream(),
                                    _reader->body.ends_in_gap()});
    }
    if (!complete)
        return enter_mode(Mode::resync);
    if (_reader->opens_tunnel && !sends_requests()) {
        _handler.on_tunnel(message());
        _flow._first_in_tunnel = _flow._pairing.next_request_number();
        if (_other.mode == Mode::between)
            _other.mode = Mode::fresh;
    }
    enter_mode(_reader->opens_tunnel ? Mode::fresh : Mode::between);
}

} // namespace weir::proto
