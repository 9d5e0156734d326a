#include "detect/rules/keywords/range.hh"

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

Range suricata_range(std::string_view text, int64_t highest) {
    const Comparison read = Comparison::parse(text, highest);
    const auto low = static_cast<int64_t>(read.low);
    const auto high = static_cast<int64_t>(std::min<uint64_t>(read.high, INT64_MAX));
    if (read.is_negated && high == INT64_MAX)
        return {{0, low - 1}};
    if (read.is_negated && low == 0)
        return {{high + 1, INT64_MAX}};
    return {{low, high}, read.is_negated};
}

} // namespace

Comparison Range::comparison() const {
    if (allowed.high < allowed.low)
        return {0, UINT64_MAX, !negated};
    return {static_cast<uint64_t>(allowed.low), static_cast<uint64_t>(allowed.high), negated};
}

Range parse_range(std::string_view text, int64_t highest, Dialect dialect, bool is_size) {
    if (dialect == Dialect::suricata)
        return suricata_range(text, highest);
    const auto number = [&](std::string_view word) {
        word = trimmed(word);
        return word.find_first_of("xX") == 1 ? integer(word, 0, highest)
                                             : decimal(word, 0, highest);
    };
    const bool negated = take_negation(text);
    if (const size_t at = text.find("<=>"); at != text.npos && dialect == Dialect::snort3)
        return {{number(text.substr(0, at)), number(text.substr(at + 3))}, negated};
    if (const size_t at = text.find("<>"); at != text.npos) {
        const int margin = is_size && dialect == Dialect::snort2 ? 0 : 1;
        return {{number(text.substr(0, at)) + margin, number(text.substr(at + 2)) - margin},
                negated};
    }
    if (skip_prefix(text, "<="))
        return {{0, number(text)}, negated};
    if (skip_prefix(text, ">="))
        return {{number(text), INT64_MAX}, negated};
    if (skip_prefix(text, "<"))
        return {{0, number(text) - 1}, negated};
    if (skip_prefix(text, ">"))
        return {{number(text) + 1, INT64_MAX}, negated};
    skip_prefix(text, "=");
    return {{number(text), number(text)}, negated};
}

} // namespace weir::detect::rules
