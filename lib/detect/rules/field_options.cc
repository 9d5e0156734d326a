#include "detect/rules/field_options.hh"

#include "detect/rules/packet_fields.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

using Name = FieldTest::Name;

struct Numeric {
    Name name;
    int64_t highest;
};
constexpr std::pair<std::string_view, Numeric> numeric_options[] = {
    {"ttl", {Name::ttl, UINT8_MAX}},
    {"tos", {Name::tos, UINT8_MAX}},
    {"id", {Name::id, UINT16_MAX}},
    {"fragoffset", {Name::fragment_offset, UINT16_MAX}},
    {"seq", {Name::seq, UINT32_MAX}},
    {"ack", {Name::ack, UINT32_MAX}},
    {"window", {Name::window, UINT16_MAX}},
    {"itype", {Name::icmp_type, UINT8_MAX}},
    {"icode", {Name::icmp_code, UINT8_MAX}},
    {"icmp_id", {Name::icmp_id, UINT16_MAX}},
    {"icmp_seq", {Name::icmp_seq, UINT16_MAX}}};

/// Parses the value of `flags` or `fragbits`. `letters` names the bits from the lowest up. With `+`
/// other bits may be set too, with `*` any of the named bits suffices, and with `!` none of them
/// may be set.
FieldTest parse_bits(Name name, std::string_view text, std::string_view letters) {
    char mode = '=';
    const auto bits_of = [&](std::string_view word) {
        uint32_t bits = 0;
        for (char c : lower_case(word)) {
            c = c == '1' ? 'c' : c == '2' ? 'e' : c;
            if (const size_t at = letters.find(c); at != std::string_view::npos)
                bits |= 1U << at;
            else if (c == '+' || c == '*' || c == '!')
                mode = c;
            else if (c != '0' && c != ' ')
                reject("{} is not a flag", quote({&c, 1}));
        }
        return bits;
    };
    const auto [wanted, ignored] = cut(text, ',');
    if (wanted.empty())
        reject("names no flags");
    const uint32_t bits = bits_of(wanted);
    const uint32_t honoured = ~bits_of(ignored);
    if (mode == '=' || mode == '+')
        return {name, {bits, bits}, false, mode == '=' ? honoured : bits & honoured};
    return {name, {0, 0}, mode == '*', bits & honoured};
}

FieldTest parse_ip_option(std::string_view text) {
    FieldTest test{Name::ip_options, {0, 0}, true};
    if (const uint8_t *type = look_up(ip_options, lower_case(text)))
        test.mask = ip_option_bit(*type);
    else if (text != "any")
        reject("{} is not an IP option", quote(text));
    return test;
}

} // namespace

Interval<int64_t> parse_interval(std::string_view text, int64_t highest, bool inclusive) {
    const auto number = [&](std::string_view word) {
        word = trimmed(word);
        return word.find_first_of("xX") == 1 ? integer(word, 0, highest)
                                             : decimal(word, 0, highest);
    };
    if (const size_t at = text.find("<>"); at != std::string_view::npos)
        return {number(text.substr(0, at)) + !inclusive, number(text.substr(at + 2)) - !inclusive};
    if (skip_prefix(text, "<="))
        return {0, number(text)};
    if (skip_prefix(text, ">="))
        return {number(text), INT64_MAX};
    if (skip_prefix(text, "<"))
        return {0, number(text) - 1};
    if (skip_prefix(text, ">"))
        return {number(text) + 1, INT64_MAX};
    skip_prefix(text, "=");
    return {number(text), number(text)};
}

std::optional<FieldTest> parse_field_test(std::string_view name, std::string_view value) {
    if (name == "flags")
        return parse_bits(Name::tcp_flags, value, "fsrpauec");
    if (name == "fragbits")
        return parse_bits(Name::fragment_bits, value, "mdr");
    if (name == "ipopts")
        return parse_ip_option(value);
    if (name == "sameip")
        return FieldTest{Name::same_ip, {1, 1}};

    const Numeric *option = look_up(numeric_options, name);
    if (!option)
        return std::nullopt;
    if (option->name == Name::ttl && value.find('-') != std::string_view::npos) {
        const auto [low, high] = cut(value, '-');
        return FieldTest{Name::ttl,
                         {low.empty() ? 0 : decimal(low, 0, UINT8_MAX),
                          high.empty() ? UINT8_MAX : decimal(high, 0, UINT8_MAX)}};
    }
    const bool negated = take_negation(value);
    return FieldTest{option->name, parse_interval(value, option->highest, false), negated};
}

} // namespace weir::detect::rules
