// One record of a log, while it is being formatted.
#pragma once

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/compile.h>

#include "base/ip_address.hh"
#include "weir/packet.hh"

namespace weir::output {

class Line {
  public:
    /// The most that one call of `format` may produce.
    static constexpr size_t format_limit = 512;

    /// For an `FMT_COMPILE` format over numbers and Weir's own names. It writes through a bare
    /// pointer, so text of unknown length must go through `add`.
    template <typename Format, typename... Values>
    void format(const Format &format, const Values &...values) {
        _size = fmt::format_to(room(format_limit), format, values...) - _text.data();
    }
    /// Inlined, so that a literal is copied without a call.
    template <typename... Texts>
    [[gnu::always_inline]] void add(const Texts &...texts) {
        char *end = room((std::string_view(texts).size() + ...));
        ((end = copy(texts, end)), ...);
        _size = end - _text.data();
    }
    void add_number(uint64_t number) {
        char *start = room(format_limit);
        _size = std::to_chars(start, start + format_limit, number).ptr - _text.data();
    }
    void add_number(uint64_t number, char separator) {
        add_number(number); // which leaves room to spare
        _text[_size++] = separator;
    }
    /// Dotted decimal, or the short form of IPv6.
    void add_address(const Address &address, uint8_t ip_version) {
        const Bytes bytes{address.data(), ip_version == 4 ? 4U : 16U};
        _size = write_address(room(max_address_text), bytes) - _text.data();
    }
    /// Does nothing unless the line ends in `byte`.
    void remove_last(char byte) { _size -= _size != 0 && _text[_size - 1] == byte; }

    std::string_view text() const { return {_text.data(), _size}; }
    void clear() { _size = 0; }

  private:
    static char *copy(std::string_view text, char *to) {
        return std::copy(text.begin(), text.end(), to);
    }
    char *room(size_t size) {
        if (_text.size() - _size < size)
            _text.resize(2 * (_size + size));
        return _text.data() + _size;
    }

    std::vector<char> _text = std::vector<char>(4 * format_limit);
    size_t _size = 0;
};

/// The size of the first character, or 0 if the bytes do not start with valid UTF-8.
size_t utf8_character_size(std::string_view bytes);
/// Each byte that is not part of valid UTF-8 becomes U+FFFD.
std::string valid_utf8(std::string_view bytes);

} // namespace weir::output
