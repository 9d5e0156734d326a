#include "detect/expression/literal.hh"

#include <charconv>
#include <optional>

#include "base/quantity.hh"
#include "base/spelling.hh"
#include "base/text_file.hh"

namespace weir::detect::expression {
namespace {

std::optional<uint64_t> look_up(std::string_view name, const Names &names) {
    const std::string lower = lower_case(name);
    for (const auto &[known, value] : names)
        if (known == lower)
            return value;
    return std::nullopt;
}

/// No literal may be `absent`, which stands for a field that an event lacks.
std::optional<uint64_t> as_literal(const Token &token, std::optional<uint64_t> value) {
    return token.kind == Token::Kind::word && value != absent ? value : std::nullopt;
}

std::optional<uint64_t> size_in(const Token &token) {
    return as_literal(token, parse_size(token.text));
}

std::optional<uint64_t> duration_in(const Token &token) {
    return as_literal(token, parse_quantity(token.text, {{"ns", 1},
                                                         {"us", microsecond},
                                                         {"ms", millisecond},
                                                         {"s", second},
                                                         {"min", 60 * second},
                                                         {"h", 3600 * second},
                                                         {"d", 86400 * second}}));
}

} // namespace

uint64_t number_of(const Token &token) {
    if (std::string_view hex = token.text; skip_prefix(hex, "0x") || skip_prefix(hex, "0X")) {
        uint64_t value = 0;
        const auto [stop, error] = std::from_chars(hex.begin(), hex.end(), value, 16);
        if (error == std::errc{} && stop == hex.end() && value != absent)
            return value;
    }
    if (const std::optional<uint64_t> value = size_in(token))
        return *value;
    refuse("expected a whole number such as 80, 0x50 or 64K, not {}", token.shown());
}

bool is_duration(const Token &token) {
    return duration_in(token).has_value();
}

uint64_t duration_of(const Token &token) {
    if (const std::optional<uint64_t> value = duration_in(token))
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

Interval<IpNumber> hosts_of(const Token &token) {
    const std::optional<IpPrefix> prefix = parse_ip_prefix(token.text);
    if (!prefix)
        refuse("expected an address or a prefix such as 10.0.0.0/8, not {}", token.shown());
    if (!prefix->length)
        refuse("the prefix length in {} must be from 0 to {}", token.shown(),
               prefix->address.width());
    if (prefix->has_host_bits())
        refuse("{} has bits set beyond its prefix length", token.shown());
    return prefix->range();
}

uint64_t value_of(const Token &token, const Field &field) {
    if (field.type == Type::duration)
        return duration_of(token);
    if (field.type == Type::flag)
        return flag_of(token);
    if (const std::optional<uint64_t> value = look_up(token.text, field.names))
        return *value;

    if (field.type == Type::choice || (!field.names.empty() && !size_in(token))) {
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
