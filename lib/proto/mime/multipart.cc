#include "proto/mime/multipart.hh"

#include <utility>

#include "base/ascii.hh"

namespace weir::proto {

void MultipartReader::read(std::string_view input, Handler &handler) {
    while (!input.empty()) {
        if (_is_in_head)
            read_head_byte(ascii::take(input, 1).front(), handler);
        else
            read_content(input, handler);
    }
}

void MultipartReader::flush(Handler &handler) {
    release_held(_held.size(), handler);
    _is_in_head = false;
}

void MultipartReader::finish(Handler &handler) {
    if (!_is_in_head && (!_line_break.empty() || _style == Style::mail) &&
        match(_held + std::string(line_break())) == Match::last_part)
        read(line_break(), handler);
    flush(handler);
}

std::string_view MultipartReader::header(std::string_view name) const {
    const std::vector<std::string_view> values = headers(name);
    return values.empty() ? std::string_view() : values.front();
}

std::vector<std::string_view> MultipartReader::headers(std::string_view name) const {
    std::vector<std::string_view> values;
    for (std::string_view rest = _head; !rest.empty();) {
        std::string_view line = ascii::take_until(rest, '\n');
        if (ascii::same(ascii::trim(ascii::take_until(line, ':')), name))
            values.push_back(ascii::trim(line));
    }
    return values;
}

/// Whether the text begins with a boundary line, and the line break before that.
MultipartReader::Match MultipartReader::match(std::string_view text) const {
    const auto skip = [&](std::string_view expected) {
        const std::string_view found = text.substr(0, expected.size());
        const bool fits = found == expected.substr(0, found.size());
        text.remove_prefix(fits ? found.size() : 0);
        return fits;
    };
    if (_line_break.empty())
        skip("\r");
    if (!skip(line_break()) || !skip(_delimiter))
        return Match::no;
    const bool is_last = skip("--");
    ascii::take(text,
                std::min(text.substr(0, most_padding).find_first_not_of(" \t"), most_padding));
    if (_line_break.empty())
        skip("\r");
    const bool is_unfinished = text.size() < line_break().size();
    if (!skip(line_break()))
        return Match::no;
    if (is_unfinished)
        return Match::so_far;
    return is_last ? Match::last_part : Match::next_part;
}

/// Returns the size of the text if no boundary can begin in it.
size_t MultipartReader::find_possible_boundary(std::string_view text) const {
    const auto line_break_before = [&](size_t at) {
        return _line_break != "\n" && at != 0 && text[at - 1] == '\r' ? at - 1 : at;
    };
    for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1))
        if (match(text.substr(line_break_before(at))) != Match::no)
            return line_break_before(at);
    return line_break_before(text.size());
}

void MultipartReader::read_content(std::string_view &input, Handler &handler) {
    if (_held.empty()) {
        const std::string_view content = ascii::take(input, find_possible_boundary(input));
        if (!content.empty())
            handler.on_content(content);
        if (input.empty())
            return;
    }
    _held += ascii::take(input, 1);
    const Match found = match(_held);
    if (found == Match::no)
        release_held(1 + find_possible_boundary(std::string_view(_held).substr(1)), handler);
    if (found == Match::no || found == Match::so_far)
        return;
    if (_line_break.empty() && _style == Style::form)
        _line_break = _held[_held.size() - 2] == '\r' ? "\r\n" : "\n";
    _held.clear();
    _head.clear();
    _implied = 0;
    _is_closed = found == Match::last_part;
    _is_in_head = !_is_closed && _style == Style::form;
    if (!_is_in_head)
        begin_content();
    _is_line_empty = true;
    handler.on_boundary();
}

void MultipartReader::begin_content() {
    _is_in_head = false;
    _held = line_break();
    _implied = _held.size();
}

void MultipartReader::release_held(size_t count, Handler &handler) {
    const size_t skipped = std::exchange(_implied, 0);
    if (count > skipped)
        handler.on_content(std::string_view(_held).substr(skipped, count - skipped));
    _held.erase(0, count);
}

void MultipartReader::read_head_byte(char byte, Handler &handler) {
    if (byte == '\r')
        return;
    if (byte == '\n' && _is_line_empty) {
        begin_content();
        return handler.on_part_head(*this);
    }
    if (!is_head_oversized()) {
        if (_is_line_empty && !_head.empty() && (byte == ' ' || byte == '\t'))
            _head.pop_back();
        _head += byte;
    }
    _is_line_empty = byte == '\n';
}

} // namespace weir::proto
