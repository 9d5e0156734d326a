#include "proto/http/head.hh"

#include <algorithm>
#include <charconv>

#include "base/ascii.hh"
#include "proto/http/start_line.hh"

namespace weir::proto {

using namespace ascii;

namespace {

bool is_visible(char byte) {
    return byte > ' ' && byte < '\x7F';
}

/// Whether the line is a name, a colon and a value with no carriage return in it.
bool is_regular(std::string_view line) {
    size_t colon = 0;
    while (colon < line.size() && line[colon] != ':' && is_visible(line[colon]))
        ++colon;
    return colon != 0 && colon < line.size() && line[colon] == ':' &&
           line.find('\r', colon) >= line.size() - 2;
}

std::string_view visible_part(std::string_view text) {
    while (!text.empty() && !is_visible(text.back()))
        text.remove_suffix(1);
    while (!text.empty() && !is_visible(text.front()))
        text.remove_prefix(1);
    return text;
}

} // namespace

HttpField::HttpField(std::string_view lines)
    : name(visible_part(take_until(lines, ':'))), value(trim(lines)) {}

void HttpHeadReader::start(Direction direction, uint64_t offset) {
    static constexpr HttpFraming no_framing{};
    _message.reset(direction, offset);
    _framing = no_framing;
    _line_begin = _field_begin = 0;
    _simple = _folded = false;
    _regular = true;
}

HttpHeadReader::Progress HttpHeadReader::read(std::string_view &input, size_t limit) {
    CowBuffer &head = _message._head;
    while (!input.empty()) {
        const std::string_view allowed = input.substr(0, limit - head.size());
        if (allowed.empty())
            return Progress::oversized;
        const size_t line_feed = allowed.find('\n');
        const bool whole = line_feed != std::string_view::npos;
        head.append(take(input, whole ? line_feed + 1 : allowed.size()));
        if (!whole)
            continue;
        if (!accepted())
            return Progress::start_line;

        const std::string_view line = head.text().substr(_line_begin);
        if (line.front() == ' ' || line.front() == '\t')
            _folded = true;
        else
            end_field(_line_begin);
        if (line[line.find_first_not_of('\r')] == '\n') {
            finish(line);
            return Progress::done;
        }
        // curl takes any line that starts with a carriage return for the end of the head.
        _framing.ambiguous |= line.front() == '\r';
        _line_begin = head.size();
    }
    return Progress::more;
}

bool HttpHeadReader::accept(bool as_request, size_t skipped) {
    _message._is_request = as_request;
    _message._head.drop_front(skipped);
    _message.begin += skipped;
    const std::string_view line = _message.head();
    if (!(as_request ? accept_request(line) : accept_status(line)))
        return false;
    _line_begin = _field_begin = _message._line_size = line.size();
    return true;
}

bool HttpHeadReader::accept_request(std::string_view line) {
    const std::optional<RequestLine> parts = parse_request_line(line);
    if (!parts)
        return false;
    _message._method = span_of(parts->method);
    _message._uri = span_of(parts->uri);
    _message._version = span_of(parts->version);
    _message._headers_begin = line.size();
    _simple = parts->version.empty() && same(parts->method, "GET") && line.back() == '\n' &&
              std::none_of(parts->uri.begin(), parts->uri.end(), is_space);
    if (_simple)
        _framing.finish(true, parts->version);
    return true;
}

bool HttpHeadReader::accept_status(std::string_view line) {
    const std::optional<StatusLine> parts = parse_status_line(line);
    if (!parts)
        return false;
    _message._version = span_of(parts->version);
    _message._status_code = span_of(parts->code);
    _message._status_message = span_of(parts->message);
    _message._headers_begin = line.find_last_not_of("\r\n") + 1;
    std::from_chars(parts->code.data(), parts->code.data() + parts->code.size(), _message.status);
    return true;
}

void HttpHeadReader::omit() {
    start(_message.direction, _message.begin);
    _message._is_request = false;
}

void HttpHeadReader::truncate() {
    const std::string_view line = _message.head().substr(_line_begin);
    if (!line.empty() && line.front() != ' ' && line.front() != '\t')
        end_field(_line_begin);
    end_field(_message.head().size());
    _message.truncated = true;
}

void HttpHeadReader::end_field(size_t end) {
    std::string_view lines = _message.head().substr(_field_begin, end - _field_begin);
    _field_begin = end;
    if (lines.empty())
        return;
    _regular = _regular && !_folded && is_regular(lines);
    _folded = false;
    add_field(lines);
    if (_regular)
        return;

    // Some receivers start a new field at a folded line, or after a bare carriage return.
    lines = trim(lines);
    for (take(lines, lines.find_first_of("\r\n")); !lines.empty();) {
        lines = trim_front(lines);
        const HttpField field(take(lines, lines.find_first_of("\r\n")));
        _framing.add(field.name, field.value, false);
    }
}

void HttpHeadReader::add_field(std::string_view lines) {
    // Most headers say nothing about framing, and their first letter shows it.
    const char initial = to_lower(lines.front());
    if (_regular && initial != 'c' && initial != 't' && initial != 's' && initial != 'u' &&
        initial != 'e' && !starts_with(lines, "x-amz-content"))
        return;

    const HttpField field(lines);
    if (same(field.name, "content-type")) {
        _message._content_type = span_of(field.value);
    } else if (same(field.name, _message.cookie_name())) {
        _message._cookies.push_back(span_of(field.value));
    } else {
        // Python does not recognise `chunked` if a blank follows it. Any receiver takes a padded length.
        const char *after = field.value.data() + field.value.size();
        if (same(field.name, "content-length"))
            after = std::find_if(after, lines.end(), [](char c) { return c != ' ' && c != '\t'; });
        const bool ends_line = after == lines.end() || *after == '\r' || *after == '\n';
        _framing.add(field.name, field.value, _regular && ends_line);
    }
}

void HttpHeadReader::finish(std::string_view blank_line) {
    _framing.finish(_message.is_request(), _message.version());
    // Python does not end the head at a line of several carriage returns, so its body starts later.
    if (blank_line.size() > 2) {
        _framing.uncertain = true;
        _framing.ambiguous |= _framing.chunked;
    }
}

HttpMessage::Span HttpHeadReader::span_of(std::string_view part) const {
    return HeadSpan::of(part, _message.head());
}

} // namespace weir::proto
