#include "proto/mime/head.hh"

#include <utility>

#include "base/ascii.hh"
#include "proto/mime/encoded_words.hh"
#include "proto/mime/parameters.hh"

namespace weir::proto {

bool MimeHead::read(std::string_view &input) {
    while (!input.empty()) {
        const char first = input.front();
        if (_place == Place::value) {
            add_to_value(ascii::take(input, input.find('\n')));
            if (!ascii::take(input, 1).empty())
                _place = Place::line_start;
        } else if (_place == Place::name) {
            if (read_name_byte(ascii::take(input, 1).front()))
                return true;
        } else if (first == '\r' || first == '\n') {
            input.remove_prefix(1);
            if (first == '\n')
                return true;
        } else {
            const bool is_folded = _has_header && (first == ' ' || first == '\t');
            _place = is_folded ? Place::value : Place::name;
            _name.clear();
        }
    }
    return false;
}

/// Returns whether the head has turned out to be missing.
bool MimeHead::read_name_byte(char byte) {
    if (byte == ':') {
        begin_value();
        return false;
    }
    _name += byte;
    if (byte != '\n' && _name.size() < longest_name)
        return false;
    // Behind a header, mail readers pass over a line without a name.
    _current = other;
    _place = byte == '\n' ? Place::line_start : Place::value;
    return !_has_header;
}

void MimeHead::begin_value() {
    static constexpr std::array<std::string_view, other> names = {
        "content-type", "content-disposition", "content-transfer-encoding", "from", "to", "cc",
        "subject"};
    const auto is_it = [&](std::string_view name) { return ascii::same(ascii::trim(_name), name); };
    _current = static_cast<Header>(std::find_if(names.begin(), names.end(), is_it) - names.begin());
    if (_current != other && std::exchange(_is_known[_current], true))
        _current = other;
    _has_header = true;
    _place = Place::value;
}

void MimeHead::add_to_value(std::string_view text) {
    if (_current == other)
        return;
    std::string &kept = _values[_current];
    while (!text.empty()) {
        const std::string_view piece = ascii::take_until(text, '\r');
        _is_oversized |= _current <= encoding && kept.size() + piece.size() > longest_value;
        kept += piece.substr(0, longest_value - kept.size());
    }
}

void MimeHead::skip_gap() {
    _current = other;
    _place = Place::line_start;
    _name.clear();
}

std::string_view MimeHead::value(Header header) const {
    return ascii::trim(_values.at(header));
}

std::optional<std::string> MimeHead::filename() const {
    std::optional<std::string> name = disposition_filename(value(disposition));
    if (!name)
        name = extended_parameter(value(type), "name");
    return name ? std::optional(decode_words(*name)) : std::nullopt;
}

size_t MimeHead::footprint() const {
    size_t size = _name.capacity();
    for (const std::string &text : _values)
        size += text.capacity();
    return size;
}

} // namespace weir::proto
