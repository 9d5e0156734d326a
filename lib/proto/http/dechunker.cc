#include "proto/http/dechunker.hh"

#include <optional>

#include "base/ascii.hh"

namespace weir::proto {
namespace {

constexpr unsigned most_digits = 16;

} // namespace

std::string_view Dechunker::read(std::string_view &input) {
    if (_state != State::data) {
        read_framing(ascii::take(input, 1).front());
        return {};
    }
    const std::string_view data = ascii::take(input, _left);
    if (_alternative_at != 0)
        check_alternative_size(data);
    _left -= data.size();
    if (_left == 0)
        _state = State::after_data;
    return data;
}

bool Dechunker::skip(uint64_t count) {
    if (_state != State::data || count > _left)
        return false;
    _left -= count;
    _alternative_at = 0;
    if (_left == 0)
        _state = State::after_data;
    return true;
}

void Dechunker::read_framing(char byte) {
    switch (_state) {
    case State::before_size:
        if (ascii::hex_value(byte))
            read_size(byte);
        else if (!ascii::is_space(byte) && byte != '+')
            _state = State::corrupt;
        else
            _after_bare_line_feed = false;
        break;
    case State::size:
        read_size(byte);
        break;
    case State::after_size:
        read_after_size(byte);
        break;
    case State::extension:
        if (byte == '\n')
            begin_data();
        break;
    case State::after_data:
        read_after_data(byte);
        break;
    case State::before_trailer:
        if (byte != '\r')
            _state = byte == '\n' ? State::finished : State::trailer;
        _saw_metadata |= _state == State::trailer;
        break;
    case State::trailer:
        if (byte == '\n')
            _state = State::before_trailer;
        break;
    case State::data:
    case State::finished:
    case State::corrupt:
        break;
    }
}

void Dechunker::read_size(char byte) {
    _state = State::size;
    if (const std::optional<unsigned> digit = ascii::hex_value(byte)) {
        if (_left >> 60 != 0)
            _state = State::corrupt;
        _left = _left << 4 | *digit;
        _digits += _digits <= most_digits;
    } else if (ascii::to_lower(byte) != 'x' || _digits != 1 || _left != 0) {
        // Python reads `1_0` as 0x10, and curl as 1.
        _ambiguous |= byte == '_';
        read_after_size(byte);
    }
}

void Dechunker::read_after_size(char byte) {
    if (byte == '\n')
        return begin_data();
    _state = ascii::is_space(byte) ? State::after_size : State::extension;
    _saw_metadata |= _state == State::extension;
    _saw_junk |= _state == State::extension && byte != ';';
}

// curl skips everything up to a line feed, whereas Python skips two bytes whatever they are.
void Dechunker::read_after_data(char byte) {
    if (byte == '\n') {
        _after_bare_line_feed = _bytes_after_data == 0;
        _bytes_after_data = 0;
        _state = State::before_size;
    } else {
        _ambiguous |= byte != '\r' || _bytes_after_data != 0;
        _bytes_after_data = 1;
    }
}

void Dechunker::begin_data() {
    ++_chunks;
    _state = _left == 0 ? State::before_trailer : State::data;
    _alternative_at = _alternative_size = 0;
    if (_after_bare_line_feed && _digits > 1 && _digits <= most_digits) {
        // Python has skipped the first digit, so it reads a shorter chunk and two bytes more.
        const uint64_t shorter = _left & ((uint64_t{1} << 4 * (_digits - 1)) - 1);
        if (shorter != 0 && shorter != _left)
            _alternative_at = _left - shorter - 2;
    }
    _digits = 0;
}

/// Reads the chunk's data where Python expects the next size line. Python normally fails there. If
/// the data was crafted to hold a valid size at that place, the framing is ambiguous.
void Dechunker::check_alternative_size(std::string_view data) {
    const bool ends_chunk = data.size() == _left;
    ascii::take(data, _left > _alternative_at ? _left - _alternative_at : 0);
    for (const char byte : data) {
        if (const std::optional<unsigned> digit = ascii::hex_value(byte)) {
            _alternative_size = _alternative_size << 4 | *digit;
            if (_alternative_size >> 40 == 0)
                continue;
        } else if (byte == '\n' || byte == ';') {
            _ambiguous |= _alternative_size != 0;
        } else if (ascii::is_space(byte) || byte == '_' || byte == '+' ||
                   (ascii::to_lower(byte) == 'x' && _alternative_size == 0)) {
            continue;
        }
        _alternative_at = 0;
        return;
    }
    _ambiguous |= ends_chunk && _alternative_size != 0;
}

} // namespace weir::proto
