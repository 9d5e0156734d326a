// Reads the `%XX` escapes of URIs and forms, and the UTF-8 that they may spell.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/ascii.hh"

namespace weir::percent {

/// The number in the first `count` characters, if they are all hexadecimal digits.
inline std::optional<unsigned> leading_hex(std::string_view text, size_t count) {
    if (text.size() < count)
        return std::nullopt;
    unsigned value = 0;
    for (const char byte : text.substr(0, count)) {
        const std::optional<unsigned> digit = ascii::hex_value(byte);
        if (!digit)
            return std::nullopt;
        value = value << 4 | *digit;
    }
    return value;
}

/// Consumes a `%XX`, if the text begins with one.
inline std::optional<unsigned> take_escape(std::string_view &text) {
    const auto value =
        !text.empty() && text.front() == '%' ? leading_hex(text.substr(1), 2) : std::nullopt;
    if (value)
        text.remove_prefix(3);
    return value;
}

/// How many bytes follow this one in a UTF-8 sequence. Overlong sequences count too.
inline size_t continuation_count(uint8_t lead) {
    return lead < 0xC0 || lead > 0xF7 ? 0 : lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
}

inline bool is_continuation(unsigned byte) {
    return (byte & 0xC0) == 0x80;
}

/// One step of Snort 3's first round of decoding. It consumes an escape, the escapes of one UTF-8
/// character, or else one byte, of text that is not empty.
inline char take_snort3_escape(std::string_view &text) {
    const std::optional<unsigned> lead = take_escape(text);
    if (!lead)
        return ascii::take(text, text.substr(0, 2) == "%%" ? 2 : 1).front();
    const size_t count = continuation_count(*lead);
    if (count == 0 || count == 3)
        return static_cast<char>(*lead);
    std::string_view ahead = text;
    unsigned code_point = *lead & (0x3F >> count);
    for (size_t at = 0; at < count; ++at) {
        const std::optional<unsigned> next = take_escape(ahead);
        if (!next || !is_continuation(*next))
            return static_cast<char>(*lead);
        code_point = code_point << 6 | (*next & 0x3F);
    }
    text = ahead;
    return static_cast<char>(std::min<unsigned>(code_point, UINT8_MAX));
}

/// Whether more bytes after the text, which begins with `%`, could change what that step gives.
inline bool is_unfinished_snort3_escape(std::string_view text) {
    constexpr size_t escape_size = 3;
    std::string_view rest = text;
    const std::optional<unsigned> lead = take_escape(rest);
    const size_t following = lead && continuation_count(*lead) < 3 ? continuation_count(*lead) : 0;
    for (size_t count = lead.has_value(); count <= following; ++count)
        if (!take_escape(rest))
            return rest.size() < escape_size && (rest.empty() || rest.front() == '%') &&
                   (rest.size() < 2 || ascii::hex_value(rest[1]));
    return false;
}

} // namespace weir::percent
