// The smallest parts of HTTP's grammar, from RFC 9110.
#pragma once

#include <array>
#include <charconv>

#include "base/ascii.hh"

namespace weir::proxy {

using ByteSet = std::array<bool, 256>;

/// Letters, digits and these marks.
constexpr ByteSet alphanumerics_and(std::string_view marks) {
    ByteSet set{};
    for (char byte = '0'; byte <= 'z'; ++byte)
        set[byte] = ascii::is_digit(byte) || ascii::is_lower(ascii::to_lower(byte));
    for (const char mark : marks)
        set[mark] = true;
    return set;
}

inline constexpr ByteSet token_bytes = alphanumerics_and("!#$%&'*+-.^_`|~");
inline constexpr ByteSet ipv6_bytes = alphanumerics_and(":.");
inline constexpr ByteSet unreserved_bytes = alphanumerics_and("-._~");

constexpr bool is_in(const ByteSet &set, char byte) {
    return set[static_cast<uint8_t>(byte)];
}
/// Whether there are bytes, and all are in the set.
inline bool consists_of(std::string_view text, const ByteSet &set) {
    return !text.empty() &&
           std::all_of(text.begin(), text.end(), [&](char byte) { return is_in(set, byte); });
}
inline bool is_token(std::string_view text) {
    return consists_of(text, token_bytes);
}

/// Anything but a control byte. A tab is allowed.
constexpr bool is_field_byte(char byte) {
    return (static_cast<uint8_t>(byte) >= ' ' && byte != '\x7F') || byte == '\t';
}
inline bool is_field_value(std::string_view text) {
    return std::all_of(text.begin(), text.end(), is_field_byte);
}

/// The value of a text that has only digits, if it fits 63 bits.
inline std::optional<uint64_t> decimal(std::string_view text) {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value > INT64_MAX)
        return std::nullopt;
    return value;
}

/// Removes and returns the next member of a list that commas separate. A comma in a quoted string
/// separates nothing.
inline std::string_view take_member(std::string_view &list) {
    size_t end = 0;
    for (bool is_quoted = false; end < list.size() && (is_quoted || list[end] != ','); ++end) {
        is_quoted ^= list[end] == '"';
        end += is_quoted && list[end] == '\\';
    }
    const std::string_view member = ascii::trim(ascii::take(list, end));
    ascii::take(list, 1);
    return member;
}

/// Compares field names as CGI and WSGI do, which take an underscore for a hyphen. `prefix` must be
/// in lower case.
inline bool begins_like(std::string_view name, std::string_view prefix) {
    return name.size() >= prefix.size() &&
           std::equal(prefix.begin(), prefix.end(), name.begin(), [](char wanted, char byte) {
               return wanted == '-'
                          ? !ascii::is_lower(ascii::to_lower(byte)) && !ascii::is_digit(byte)
                          : wanted == ascii::to_lower(byte);
           });
}
inline bool looks_like(std::string_view name, std::string_view other) {
    return name.size() == other.size() && begins_like(name, other);
}

/// The same for two names in any case. A client must not get X_User through where X-User is stopped.
inline bool may_be_taken_for(std::string_view name, std::string_view other) {
    const auto folded = [](char byte) {
        return ascii::is_lower(ascii::to_lower(byte)) || ascii::is_digit(byte)
                   ? ascii::to_lower(byte)
                   : '-';
    };
    return std::equal(name.begin(), name.end(), other.begin(), other.end(),
                      [&](char a, char b) { return folded(a) == folded(b); });
}

/// Whether it is a name, or an IPv6 address in brackets, with or without a port.
inline bool is_host(std::string_view text) {
    const bool is_bracketed = text.substr(0, 1) == "[";
    ascii::take(text, is_bracketed);
    const std::string_view name = ascii::take(text, text.find(is_bracketed ? ']' : ':'));
    if (is_bracketed ? !consists_of(name, ipv6_bytes) || ascii::take(text, 1).empty()
                     : !consists_of(name, unreserved_bytes))
        return false;
    return text.empty() ||
           (text[0] == ':' && std::all_of(text.begin() + 1, text.end(), ascii::is_digit));
}

/// The fields that the proxy reads or writes itself, and that `Headers` never holds.
enum class OwnField : uint8_t {
    none,
    host,
    content_length,
    transfer_encoding,
    connection,
    upgrade,
    expect,
    /// Another hop-by-hop field, or one that a server could mistake for a length.
    dropped,
};

inline OwnField own_field(std::string_view name) {
    static constexpr std::pair<std::string_view, OwnField> fields[] = {
        {"host", OwnField::host},
        {"content-length", OwnField::content_length},
        {"connection", OwnField::connection},
        {"transfer-encoding", OwnField::transfer_encoding},
        {"upgrade", OwnField::upgrade},
        {"expect", OwnField::expect},
        {"te", OwnField::dropped},
        {"keep-alive", OwnField::dropped},
        {"http2-settings", OwnField::dropped},
        {"proxy-connection", OwnField::dropped}};
    // For each letter, the sizes of the names that begin with it. Most fields fail this test.
    static constexpr auto sizes = [] {
        std::array<uint32_t, 32> bits{};
        for (const auto &field : fields)
            bits[field.first[0] % 32] |= 1U << field.first.size();
        return bits;
    }();
    if (name.empty() || (sizes[static_cast<uint8_t>(name[0]) % 32] >> name.size() % 32 & 1) == 0)
        return OwnField::none;
    for (const auto &[known, field] : fields)
        if (ascii::same(name, known))
            return field;
    for (const auto &field : fields)
        if (looks_like(name, field.first))
            return OwnField::dropped;
    return OwnField::none;
}

} // namespace weir::proxy
