
#include "rules/rule_set.hh"
#include "rules/syntax.hh"
#include "text_file.hh"

namespace weir::rules {

std::string Refusal::text() const {
    return fmt::format("{}:{}: {}{}", printable(place.file), place.line,
                       sid ? fmt::format("sid {}: ", sid) : "", reason);
}

bool RuleSet::rejects() const {
    return std::any_of(rules.begin(), rules.end(),
                       [](const Rule &rule) { return rule.action == Action::reject; });
}

bool RuleSet::came_from(const std::string &path) const {
    return std::any_of(files.begin(), files.end(),
                       [&](const std::string &file) { return is_same_file(file, path); });
}

std::string RuleSet::summary() const {
    const size_t refused_rules = std::count_if(
        refused.begin(), refused.end(), [](const Refusal &refusal) { return refusal.is_rule; });
    const size_t all = rules.size() + refused_rules;
    std::string text = fmt::format("loaded {} of {} rules", rules.size(), all);
    // Rounded down, so that only a whole set is 100%.
    if (const size_t permille = all == 0 ? 0 : rules.size() * 1000 / all; all != 0)
        text += fmt::format(" ({}.{}%)", permille / 10, permille % 10);
    if (refused.size() > refused_rules)
        text += fmt::format("; other lines refused: {}", refused.size() - refused_rules);
    if (!passed_over.empty())
        text += fmt::format("; lines passed over: {}", passed_over.size());
    return text;
}

std::string RuleSet::coverage() const {
    std::string text;
    for (const Directive &directive : passed_over)
        text += fmt::format("{}:{}: passed over: {}\n", printable(directive.place.file),
                            directive.place.line, printable(directive.name));
    for (const Refusal &refusal : refused)
        text += refusal.text() + "\n";
    return text + summary() + "\n";
}

} // namespace weir::rules
