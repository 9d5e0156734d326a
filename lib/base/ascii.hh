// Tests on protocol text, which do not depend on the locale.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "weir/bytes.hh"

namespace weir::base::ascii {

/// Space, tab, line feed, vertical tab, form feed and carriage return.
constexpr bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}
/// Anything but a control byte, and also white space and the escape that terminals read.
constexpr bool is_text(char byte) {
    return static_cast<uint8_t>(byte) >= ' ' || byte == '\x1B' || is_space(byte);
}
constexpr bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}
constexpr bool is_lower(char byte) {
    return byte >= 'a' && byte <= 'z';
}
constexpr bool is_upper(char byte) {
    return byte >= 'A' && byte <= 'Z';
}
constexpr char to_lower(char byte) {
    return is_upper(byte) ? static_cast<char>(byte + ('a' - 'A')) : byte;
}
constexpr std::optional<unsigned> hex_value(char byte) {
    if (is_digit(byte))
        return byte - '0';
    const char letter = to_lower(byte);
    return letter >= 'a' && letter <= 'f' ? std::optional<unsigned>(letter - 'a' + 10)
                                          : std::nullopt;
}

/// Whether the two are equal, ignoring letter case.
inline bool same(std::string_view one, std::string_view other) {
    return std::equal(one.begin(), one.end(), other.begin(), other.end(),
                      [](char a, char b) { return to_lower(a) == to_lower(b); });
}
/// Ignores letter case.
inline bool starts_with(std::string_view text, std::string_view prefix) {
    return same(text.substr(0, prefix.size()), prefix);
}
/// Where `word` first occurs in any letter case, or `npos`. It must be in lower case itself.
inline size_t find(std::string_view text, std::string_view word) {
    const auto *at = std::search(text.begin(), text.end(), word.begin(), word.end(),
                                 [](char byte, char wanted) { return to_lower(byte) == wanted; });
    return at == text.end() ? std::string_view::npos : at - text.begin();
}
inline bool contains(std::string_view text, std::string_view word) {
    return find(text, word) != std::string_view::npos;
}

inline std::string_view trim_front(std::string_view text) {
    while (!text.empty() && is_space(text.front()))
        text.remove_prefix(1);
    return text;
}
inline std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.back()))
        text.remove_suffix(1);
    return trim_front(text);
}

/// Removes and returns at most `count` bytes.
inline std::string_view take(std::string_view &text, size_t count) {
    const std::string_view taken = text.substr(0, count);
    text.remove_prefix(taken.size());
    return taken;
}
/// Removes and returns what precedes the first space, and removes the spaces too.
inline std::string_view take_word(std::string_view &text) {
    const std::string_view word =
        take(text, std::find_if(text.begin(), text.end(), is_space) - text.begin());
    text = trim_front(text);
    return word;
}
/// Removes and returns what follows the last space, and trims the spaces from the rest.
inline std::string_view take_last_word(std::string_view &text) {
    const size_t begin = text.rend() - std::find_if(text.rbegin(), text.rend(), is_space);
    const std::string_view word = text.substr(begin);
    text = trim(text.substr(0, begin));
    return word;
}
/// Removes and returns what precedes the first `separator`, and removes that too.
inline std::string_view take_until(std::string_view &text, char separator) {
    const std::string_view item = take(text, text.find(separator));
    take(text, 1);
    return item;
}

inline Bytes bytes_of(std::string_view text) {
    return {reinterpret_cast<const uint8_t *>(text.data()), text.size()};
}

} // namespace weir::base::ascii
