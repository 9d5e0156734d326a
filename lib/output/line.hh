// One record of a log, while it is being formatted.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/compile.h>

#include "weir/packet.hh"

namespace weir {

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
    void add(std::string_view text) {
        std::memcpy(room(text.size()), text.data(), text.size());
        _size += text.size();
    }
    /// Dotted decimal, or the short form of IPv6.
    void add_address(const Address &address, uint8_t ip_version);

    std::string_view text() const { return {_text.data(), _size}; }
    void clear() { _size = 0; }

  private:
    char *room(size_t size) {
        if (_text.size() - _size < size)
            _text.resize(2 * (_size + size));
        return _text.data() + _size;
    }

    std::vector<char> _text = std::vector<char>(4 * format_limit);
    size_t _size = 0;
};

/// A JSON string, with its quotes. Each byte that is not part of valid UTF-8 becomes U+FFFD.
std::string json_string(std::string_view bytes);

} // namespace weir
