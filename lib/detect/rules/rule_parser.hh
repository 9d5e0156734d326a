// Reads one rule.
#pragma once

#include "detect/rules/keywords/draft.hh"

namespace weir::detect::rules {

struct ParsedRule {
    /// If it was refused, what could be understood of it.
    Rule rule;
    bool has_header = false;
    /// Why it cannot be honoured, starting with the option's name; empty if it can.
    std::string refusal;
    /// Why its own options leave it out, as `requires` may; usually empty.
    std::string unmet_requirement;
    /// What looks wrong with it although it can be honoured; usually empty.
    std::string warning;
    /// It was refused, and its line runs on into a blocking rule, which is lost with it.
    bool hides_blocking_rule = false;
};

/// `text` is what follows the action.
ParsedRule parse_rule(Action action, std::string_view text, ReadingContext &context);

/// The strongest action of the rules that start in the middle of `text`, as one does after a stray
/// `\` or a lost line break. Empty if there is none.
std::optional<Action> find_joined_rule(std::string_view text, const Definitions &definitions);

} // namespace weir::detect::rules
