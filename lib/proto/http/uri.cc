#include "proto/http/uri.hh"

#include <optional>

#include "base/ascii.hh"
#include "proto/http/best_fit.hh"

namespace weir::proto {
namespace {

constexpr uint8_t unreadable = 0xFF;

uint8_t narrowed(unsigned code_point) {
    return best_fit(code_point).value_or(unreadable);
}

/// Reads a URI character by character. Each layer of decoding reads from the one below it. Copy it
/// to look ahead.
class UriDecoder {
  public:
    explicit UriDecoder(std::string_view uri) : _rest(uri) {}

    bool done() const { return _rest.empty(); }
    /// Whether the last character was sent as it is, and not as a `%` escape.
    bool literal() const { return _literal; }

    uint8_t next() {
        _literal = _rest.front() != '%';
        uint8_t byte = next_unicode();
        if (byte == '%')
            byte = second_escape();
        return byte == '\\' ? '/' : byte == '+' ? ' ' : byte;
    }
    /// Consumes the next character if it is this one.
    bool skip(uint8_t wanted) {
        UriDecoder ahead = *this;
        if (done() || ahead.next() != wanted)
            return false;
        *this = ahead;
        return true;
    }

  private:
    uint8_t next_raw() {
        const uint8_t byte = _rest.front();
        _rest.remove_prefix(1);
        return byte;
    }

    uint8_t next_unescaped() {
        const uint8_t byte = next_raw();
        return byte == '%' ? first_escape() : byte;
    }

    /// An escape whose digits are themselves escaped is left to the second round.
    uint8_t first_escape() {
        const bool wide = !done() && ascii::to_lower(_rest.front()) == 'u';
        const size_t size = wide ? 5 : 2;
        unsigned value = 0;
        for (size_t at = wide; at < size; ++at) {
            if (at == _rest.size()) {
                _rest.remove_prefix(at);
                return unreadable;
            }
            if (_rest[at] == '%')
                return '%';
            const std::optional<unsigned> digit = ascii::hex_value(_rest[at]);
            if (!digit) {
                _rest.remove_prefix(at + 1);
                return unreadable;
            }
            value = value << 4 | *digit;
        }
        _rest.remove_prefix(size);
        return value > UINT8_MAX ? narrowed(value) : value;
    }

    /// Decodes UTF-8. Overlong forms are accepted, since some servers accept them.
    uint8_t next_unicode() {
        const uint8_t lead = next_unescaped();
        if (lead < 0xC0 || lead >= 0xF0)
            return lead;
        unsigned value = lead & (lead < 0xE0 ? 0x1F : 0x0F);
        for (int left = lead < 0xE0 ? 1 : 2; left > 0; --left) {
            if (done())
                return unreadable;
            const bool plain = _rest.front() != '%' && static_cast<uint8_t>(_rest.front()) < 0x80;
            const uint8_t byte = next_unescaped();
            if (plain || (byte & 0xC0) != 0x80)
                return unreadable;
            value = value << 6 | (byte & 0x3F);
        }
        return value < 0x80 ? value : narrowed(value);
    }

    /// Decodes an escape in the second round. An invalid `%XX` gives the character that made it
    /// invalid, and an invalid `%uXXXX` gives `unreadable`.
    uint8_t second_escape() {
        bool wide = false;
        unsigned value = 0;
        for (int digits = 0; digits < (wide ? 4 : 2);) {
            if (done())
                return unreadable;
            const uint8_t byte = next_unicode();
            if (const std::optional<unsigned> digit = ascii::hex_value(static_cast<char>(byte))) {
                value = value << 4 | *digit;
                ++digits;
            } else if (digits == 0 && !wide && (byte == 'u' || byte == 'U')) {
                wide = true;
            } else {
                return wide ? unreadable : byte;
            }
        }
        return value > UINT8_MAX ? narrowed(value) : value;
    }

    std::string_view _rest;
    bool _literal = true;
};

std::string_view without_authority(std::string_view uri) {
    if (!ascii::starts_with(uri, "http"))
        return uri;
    const size_t slash = uri.find('/');
    if (slash == std::string_view::npos || uri.substr(slash - 1, 3) != "://")
        return uri;
    const size_t path = uri.find('/', slash + 2);
    return path == std::string_view::npos ? uri : uri.substr(path);
}

bool is_normal(std::string_view uri) {
    char before = '\0';
    for (const char byte : uri) {
        if (byte == '%' || byte == '+' || byte == '\\' || static_cast<uint8_t>(byte) >= 0x80 ||
            (before == '/' && (byte == '/' || byte == '.')))
            return false;
        before = byte;
    }
    return true;
}

/// Call it after a slash. It consumes further slashes and `./`. If `../` follows, it consumes the
/// `..` and returns true.
bool consume_parent_segment(UriDecoder &decoder) {
    for (;;) {
        if (decoder.skip('/'))
            continue;
        UriDecoder ahead = decoder;
        if (!ahead.skip('.'))
            return false;
        const bool parent = ahead.skip('.');
        if (!UriDecoder(ahead).skip('/'))
            return false;
        decoder = ahead;
        if (parent)
            return true;
    }
}

} // namespace

std::string_view normalize_uri(std::string_view uri, std::string &storage) {
    uri = without_authority(uri);
    if (is_normal(uri))
        return uri;

    bool in_path = true;
    for (UriDecoder decoder(uri); !decoder.done();) {
        const char byte = static_cast<char>(decoder.next());
        if (byte != '/') {
            in_path &= !(decoder.literal() && (byte == '?' || byte == '#'));
        } else if (!in_path) {
            while (decoder.skip('/')) {
            }
        } else if (consume_parent_segment(decoder)) {
            const size_t parent = storage.rfind('/');
            storage.resize(parent == std::string::npos ? 0 : parent);
            continue;
        }
        storage += byte;
    }
    return storage;
}

} // namespace weir::proto
