#include "detect/expression/literal.hh"

#include <arpa/inet.h>

#include <charconv>
#include <optional>

#include "base/spelling.hh"
#include "base/text_file.hh"

namespace weir::detect::expression {
namespace {

const Names size_units = {
    {"", 1},          {"b", 1},          {"k", 1 << 10},     {"kb", 1 << 10},    {"kib", 1 << 10},
    {"m", 1 << 20},   {"mb", 1 << 20},   {"mib", 1 << 20},   {"g", 1 << 30},     {"gb", 1 << 30},
    {"gib", 1 << 30}, {"t", 1ULL << 40}, {"tb", 1ULL << 40}, {"tib", 1ULL << 40}};
const Names time_units = {{"ns", 1},
                          {"us", microsecond},
                          {"ms", millisecond},
                          {"s", second},
                          {"min", 60 * second},
                          {"h", 3600 * second},
                          {"d", 86400 * second}};

std::optional<uint64_t> look_up(std::string_view name, const Names &names) {
    const std::string lower = lower_case(name);
    for (const auto &[known, value] : names)
        if (known == lower)
            return value;
    return std::nullopt;
}

/// A decimal number times its unit. It is exact, so a fraction must come out whole.
std::optional<uint64_t> scaled(const Token &token, const Names &units) {
    const size_t digits_end =
        std::min(token.text.find_first_not_of("0123456789."), token.text.size());
    std::string digits(token.text.substr(0, digits_end));
    __uint128_t divisor = 1;
    if (const size_t point = digits.find('.'); point != std::string::npos) {
        digits.erase(point, 1);
        for (size_t i = point; i < digits.size() && divisor < absent; ++i)
            divisor *= 10;
    }
    const std::optional<uint64_t> number = number_in<uint64_t>(digits);
    const std::optional<uint64_t> unit = look_up(token.text.substr(digits_end), units);
    if (token.kind != Token::Kind::word || !number || !unit || divisor >= absent)
        return std::nullopt;
    const __uint128_t product = __uint128_t{*number} * *unit;
    if (product % divisor != 0 || product / divisor >= absent)
        return std::nullopt;
    return product / divisor;
}

} // namespace

uint64_t number_of(const Token &token) {
    if (std::string_view hex = token.text; skip_prefix(hex, "0x") || skip_prefix(hex, "0X")) {
        uint64_t value = 0;
        const auto [stop, error] = std::from_chars(hex.begin(), hex.end(), value, 16);
        if (error == std::errc{} && stop == hex.end() && value != absent)
            return value;
    }
    if (const std::optional<uint64_t> value = scaled(token, size_units))
        return *value;
    refuse("expected a whole number such as 80, 0x50 or 64K, not {}", token.shown());
}

bool is_duration(const Token &token) {
    return scaled(token, time_units).has_value();
}

uint64_t duration_of(const Token &token) {
    if (const std::optional<uint64_t> value = scaled(token, time_units))
        return *value;
    if (token.text != "0")
        refuse("expected a duration with a unit (ns, us, ms, s, min, h or d), not {}",
               token.shown());
    return 0;
}

bool flag_of(const Token &token) {
    if (const auto value = look_up(token.text, {{"false", 0}, {"true", 1}, {"0", 0}, {"1", 1}}))
        return *value != 0;
    refuse("expected true or false, not {}", token.shown());
}

Interval<HostNumber> hosts_of(const Token &token) {
    const size_t slash = token.text.find('/');
    const std::string text(token.text.substr(0, slash));
    const bool is_ipv6 = text.find(':') != std::string::npos;
    Address address{};
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, text.c_str(), address.data()) != 1)
        refuse("expected an address or a prefix such as 10.0.0.0/8, not {}", token.shown());

    const unsigned width = is_ipv6 ? 128 : 32;
    const std::optional<unsigned> length =
        slash == std::string::npos ? width : number_in<unsigned>(token.text.substr(slash + 1));
    if (!length || *length > width)
        refuse("the prefix length in {} must be from 0 to {}", token.shown(), width);
    const __uint128_t host_bits = *length == width ? 0 : ~__uint128_t{0} >> (128 - width + *length);

    const HostNumber first(address, is_ipv6 ? 6 : 4);
    if ((first.bits & host_bits) != 0)
        refuse("{} has bits set beyond its prefix length", token.shown());
    HostNumber last = first;
    last.bits |= host_bits;
    return {first, last};
}

uint64_t value_of(const Token &token, const Field &field) {
    if (field.type == Type::duration)
        return duration_of(token);
    if (field.type == Type::flag)
        return flag_of(token);
    if (const std::optional<uint64_t> value = look_up(token.text, field.names))
        return *value;

    if (field.type == Type::choice || (!field.names.empty() && !scaled(token, size_units))) {
        std::vector<std::string_view> names;
        names.reserve(field.names.size());
        for (const auto &entry : field.names)
            names.push_back(entry.first);
        const std::string hint = suggestion(token.text, names);
        refuse("'{}' has no value {}{}", field.name, token.shown(),
               hint.empty() ? fmt::format("; it has {}", fmt::join(names, ", ")) : hint);
    }
    const uint64_t value = number_of(token);
    if (value > field.max)
        refuse("'{}' is at most {}, not {}", field.name, field.max, token.shown());
    return value;
}

} // namespace weir::detect::expression
