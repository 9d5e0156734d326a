// Works out how the steps of a rule depend on each other, and what a long message must remember.
#pragma once

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// Fills in `Rule::chains`, and the fields of each step that depend on other steps. The rule's fast
/// pattern must have been chosen already.
void link_steps(Rule &rule, Dialect dialect);

} // namespace weir::detect::rules
