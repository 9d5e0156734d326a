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

std::string_view MultipartReader::header(std::string_view name) const {
    for (std::string_view rest = _head; !rest.empty();) {
        std::string_view line = ascii::take_until(rest, '\n');
        if (ascii::same(ascii::trim(ascii::take_until(line, ':')), name))
            return ascii::trim(line);
    }
    return {};
}

/// Whether the text begins with a boundary line, and the line break before that.
MultipartReader::Match MultipartReader::match(std::string_view text) const {
    const auto skip = [&](std::string_view expected) {
        const std::string_view found = text.substr(0, expected.size());
        const bool fits = found == expected.substr(0, found.size());
        text.remove_prefix(fits ? found.size() : 0);
        return fits;
    };
    skip("\r");
    if (!skip("\n") || !skip(_delimiter))
        return Match::no;
    if (text.substr(0, 2) == "--")
        return Match::last_part;
    if (text == "-")
        return Match::so_far;
    ascii::take(text,
                std::min(text.substr(0, most_padding).find_first_not_of(" \t"), most_padding));
    skip("\r");
    if (text.empty())
        return Match::so_far;
    return text.front() == '\n' ? Match::next_part : Match::no;
}

/// Returns the size of the text if no boundary can begin in it.
size_t MultipartReader::find_possible_boundary(std::string_view text) const {
    for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1))
        if (match(text.substr(at)) != Match::no)
            return at != 0 && text[at - 1] == '\r' ? at - 1 : at;
    return !text.empty() && text.back() == '\r' ? text.size() - 1 : text.size();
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
    _held.clear();
    _head.clear();
    _is_at_start = false;
    _is_in_head = found == Match::next_part;
    _is_line_empty = true;
    handler.on_boundary();
}

void MultipartReader::release_held(size_t count, Handler &handler) {
    const size_t skipped = std::exchange(_is_at_start, false) ? 1 : 0;
    if (count > skipped)
        handler.on_content(std::string_view(_held).substr(skipped, count - skipped));
    _held.erase(0, count);
}

void MultipartReader::read_head_byte(char byte, Handler &handler) {
    if (byte == '\r')
        return;
    if (byte == '\n' && _is_line_empty) {
        _is_in_head = false;
        _is_at_start = true;
        _held = "\n";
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
