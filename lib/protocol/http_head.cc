#include "protocol/http_head.hh"

#include <charconv>

#include "protocol/ascii.hh"
#include "protocol/http_start_line.hh"

namespace weir {

using namespace ascii;

HttpField::HttpField(std::string_view lines)
    : name(trim(take_until(lines, ':'))), value(trim(lines)) {}

void HttpHeadReader::start(Direction direction, uint64_t offset) {
    _message.reset(direction, offset);
    _framing = {};
    _line_begin = _field_begin = 0;
    _simple = false;
}

HttpHeadReader::Progress HttpHeadReader::read(std::string_view &input, size_t limit) {
    Gathered &head = _message._head;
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
        if (line.front() != ' ' && line.front() != '\t')
            end_field(_line_begin);
        if (line[line.find_first_not_of('\r')] == '\n')
            return Progress::done;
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
    _line_begin = _field_begin = line.size();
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
    const std::string_view lines =
        trim_front(_message.head().substr(_field_begin, end - _field_begin));
    _field_begin = end;
    // Most headers say nothing about framing, and their first letter shows it.
    const char initial = lines.empty() ? '\0' : to_lower(lines.front());
    if (initial != 'c' && initial != 't' && initial != 's' && initial != 'u')
        return;

    const HttpField field(lines);
    if (same(field.name, "content-length"))
        add_length(field.value);
    else if (same(field.name, "transfer-encoding"))
        add_codings(field.value, true);
    else if (same(field.name, "content-encoding"))
        add_codings(field.value, false);
    else if (same(field.name, "content-type"))
        _message._content_type = span_of(field.value);
    else if (same(field.name, "upgrade"))
        _framing.upgrade = true;
    else if (same(field.name, _message.is_request() ? "cookie" : "set-cookie"))
        _message._cookies.push_back(span_of(field.value));
}

void HttpHeadReader::add_length(std::string_view value) {
    if (starts_with(value, "+"))
        value.remove_prefix(1);
    uint64_t length = 0;
    if (std::from_chars(value.data(), value.data() + value.size(), length).ec != std::errc() ||
        length != _framing.length.value_or(length))
        _framing.malformed = true;
    else
        _framing.length = length;
}

void HttpHeadReader::add_codings(std::string_view list, bool of_transfer) {
    while (!list.empty()) {
        const std::string_view name = trim(take_until(list, ','));
        if (same(name, "chunked")) {
            _framing.chunked |= of_transfer;
        } else if (!name.empty() && !same(name, "identity")) {
            const bool first = _framing.coding == Coding::identity;
            if (first && (same(name, "gzip") || same(name, "x-gzip")))
                _framing.coding = Coding::gzip;
            else if (first && (same(name, "deflate") || same(name, "x-deflate")))
                _framing.coding = Coding::deflate;
            else
                _framing.coding = Coding::unknown;
        }
    }
}

HttpMessage::Span HttpHeadReader::span_of(std::string_view part) const {
    return {static_cast<uint32_t>(part.data() - _message.head().data()),
            static_cast<uint32_t>(part.size())};
}

} // namespace weir
