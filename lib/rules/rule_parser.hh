// Reads one rule.
#pragma once

#include "rules/definitions.hh"

namespace weir::rules {

struct ParsedRule {
    /// If it was refused, what could be understood of it.
    Rule rule;
    bool has_header = false;
    /// Why it cannot be honoured, starting with the option's name; empty if it can.
    std::string refusal;
};

/// `text` is what follows the action.
ParsedRule parse_rule(Action action, std::string_view text, Definitions &definitions);

} // namespace weir::rules
