#include "weir/rule_keyword.hh"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "base/text_file.hh"

namespace weir::engine {
namespace {

uint64_t compared_number(std::string_view text, uint64_t highest) {
    text = trimmed(text);
    const int base = skip_prefix(text, "0x") || skip_prefix(text, "0X") ? 16 : 10;
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc() || end != text.data() + text.size() || value > highest)
        throw std::invalid_argument(
            fmt::format("needs a number up to {}, or a comparison such as '>5'", highest));
    return value;
}

} // namespace

std::string_view title_of(Dialect dialect) {
    static constexpr std::string_view titles[] = {"Snort 2", "Snort 3", "Suricata"};
    return titles[static_cast<size_t>(dialect)];
}

bool RuleKeyword::is(std::string_view name, Dialect dialect) const {
    return dialects.has(dialect) && std::find(names.begin(), names.end(), name) != names.end();
}

Comparison Comparison::parse(std::string_view text, uint64_t highest) {
    const auto number = [&](std::string_view word) { return compared_number(word, highest); };
    text = trimmed(text);
    for (const std::string_view mark : {"<>", "-"})
        if (const size_t at = text.find(mark); at != std::string_view::npos) {
            const uint64_t low = number(text.substr(0, at));
            const uint64_t high = number(text.substr(at + mark.size()));
            if (low >= high || high - low < 2)
                throw std::invalid_argument("no number lies between the ends of its range");
            return {low + 1, high - 1};
        }
    if (skip_prefix(text, "<="))
        return {0, number(text)};
    if (skip_prefix(text, ">="))
        return {number(text), UINT64_MAX};
    if (skip_prefix(text, "<"))
        return {number(text), UINT64_MAX, true};
    if (skip_prefix(text, ">"))
        return {0, number(text), true};
    const bool is_negated = skip_prefix(text, "!");
    skip_prefix(text, "=");
    return {number(text), number(text), is_negated};
}

} // namespace weir::engine
