#include "detect/rules/dialect_survey.hh"

#include <algorithm>

#include "detect/rules/keywords/table.hh"
#include "detect/rules/option_syntax.hh"
#include "detect/rules/rule_header.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

Dialects dialects_of_header(std::string_view text) {
    const std::string name = lower_case(take_word(text));
    if (text.empty() || name == "file" || name == "ssl")
        return in_snort3;
    if (is_common_protocol(name))
        return in_all;
    if (protocols_named(name) != 0)
        return not_in_snort2;
    // Any other word may just as well be a misspelling.
    return name == "tcp-pkt" || name == "tcp-stream" || name == "pkthdr" ? in_suricata : in_all;
}

Dialects dialects_of_rule(std::string_view text) {
    const size_t bracket = find_options(text);
    Dialects fitting = dialects_of_header(text.substr(0, bracket));
    text = trimmed(text.substr(std::min(bracket + 1, text.size())));
    bool has_content = false;
    bool ends_with_buffer = false;
    while (!text.empty() && text.front() != ')') {
        const auto [written, value] = cut(take_option(text, Dialect::snort2), ':');
        const std::string name = lower_case(written);
        const Dialects known = dialects_of(name);
        fitting = known.empty() ? fitting : fitting & known;
        // `http_uri` and its like follow a content in Snort 2, and precede it in Snort 3.
        const bool is_http_buffer = name.substr(0, 5) == "http_" && known.has(Dialect::snort3);
        const std::string_view after_string = trimmed(value.substr(value.rfind('"') + 1));
        if ((is_http_buffer && (!has_content || !value.empty())) ||
            (name == "content" && after_string.substr(0, 1) == ","))
            fitting = fitting & in_snort3;
        has_content |= name == "content" || name == "uricontent";
        ends_with_buffer = is_http_buffer || (ends_with_buffer && name != "content" &&
                                              name != "pcre" && name != "bufferlen");
    }
    return ends_with_buffer && has_content ? fitting & not_in_snort3 : fitting;
}

} // namespace

void DialectSurvey::note(std::string_view text, bool has_several_lines) {
    // The rest of a large set cannot plausibly outvote these, and would take long to read twice.
    constexpr size_t enough = 5000;
    if (*std::max_element(_misfits.begin(), _misfits.end()) >= enough)
        return;
    ++_rules;
    _rules_on_several_lines += has_several_lines;
    const Dialects fitting = dialects_of_rule(text);
    for (const Dialect dialect : all_dialects)
        _misfits[static_cast<size_t>(dialect)] += !fitting.has(dialect);
}

Dialect DialectSurvey::result() const {
    // A few rules on several lines are more likely to be mistakes than a sign of Snort 3.
    const size_t wrapped = 2 * _rules_on_several_lines > _rules ? _rules_on_several_lines : 0;
    const auto misfits = [&](Dialect dialect) {
        return _misfits[static_cast<size_t>(dialect)] + (dialect == Dialect::snort3 ? 0 : wrapped);
    };
    if (_is_snort_conf || 20 * misfits(Dialect::snort2) <= _rules)
        return Dialect::snort2;
    return std::min({Dialect::snort2, Dialect::suricata, Dialect::snort3},
                    [&](Dialect a, Dialect b) { return misfits(a) < misfits(b); });
}

} // namespace weir::detect::rules
