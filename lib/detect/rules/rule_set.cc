#include "detect/rules/rule_set.hh"

#include <algorithm>
#include <stdexcept>

#include "detect/rules/rule_files.hh"
#include "detect/rules/syntax.hh"
#include "base/text_file.hh"

namespace weir::detect::rules {

std::string text_of(const Place &place) {
    return printable(place.file) + (place.line ? fmt::format(":{}", place.line) : "");
}

std::optional<Dialect> parse_dialect(std::string_view name) {
    static constexpr std::pair<std::string_view, Dialect> names[] = {
        {"snort2", Dialect::snort2}, {"snort3", Dialect::snort3}, {"suricata", Dialect::suricata}};
    const Dialect *dialect = look_up(names, lower_case(name));
    return dialect ? std::optional(*dialect) : std::nullopt;
}

Refusal Refusal::of(const Rule &rule, std::string reason) {
    return {rule.place, rule.signature.id, std::move(reason),
            true,       rule.header,       is_blocking(rule.action)};
}

std::string Refusal::text() const {
    return fmt::format("{}: {}{}", text_of(place), sid ? fmt::format("sid {}: ", sid) : "", reason);
}

std::string Warning::text() const {
    return fmt::format("{}: warning: {}", text_of(place), reason);
}

bool RuleSet::rejects() const {
    return std::any_of(rules.begin(), rules.end(),
                       [](const Rule &rule) { return rule.action == Action::reject; });
}

bool RuleSet::blocks() const {
    return std::any_of(rules.begin(), rules.end(),
                       [](const Rule &rule) { return is_blocking(rule.action); });
}

void RuleSet::require_rules(const std::string &name) const {
    if (empty())
        throw std::runtime_error(fmt::format("{} has no rules", printable(name)));
    if (rules.empty())
        throw std::runtime_error(fmt::format("no rule in {} could be loaded: {}", printable(name),
                                             refused.front().text()));
}

void RuleSet::require_blocking_rules() const {
    const auto may_block = [](const Refusal &refusal) { return refusal.may_block; };
    const auto first = std::find_if(refused.begin(), refused.end(), may_block);
    if (first == refused.end())
        return;
    const size_t others = std::count_if(first + 1, refused.end(), may_block);
    throw std::runtime_error(fmt::format(
        "an inline chain needs every rule that may block, so correct or remove this line{}: {}",
        others ? fmt::format(" and {} more", others) : "", first->text()));
}

bool RuleSet::came_from(const std::string &path) const {
    return std::any_of(files.begin(), files.end(), [&](const std::string &file) {
        return is_same_file(file, path) || would_read(file, path);
    });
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

std::string RuleSet::announcement() const {
    return summary() +
           (dialect == Dialect::snort2 ? "" : fmt::format("; dialect: {}", title_of(dialect)));
}

void RuleSet::save_datasets() const {
    for (const auto &[name, dataset] : datasets)
        if (dataset)
            dataset->save();
}

std::string RuleSet::coverage() const {
    std::string text;
    for (const Directive &directive : passed_over)
        text += fmt::format("{}: passed over: {}\n", text_of(directive.place),
                            printable(directive.name));
    for (const Refusal &refusal : refused)
        text += refusal.text() + "\n";
    if (dialect != Dialect::snort2)
        text += fmt::format("dialect: {}\n", title_of(dialect));
    return text + summary() + "\n";
}

} // namespace weir::detect::rules
