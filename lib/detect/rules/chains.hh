// Works out how the steps of a rule depend on each other, and what a long message must remember.
#pragma once

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// Fills in `Rule::chains` and what each step knows of the others. The fast pattern is chosen first.
void link_steps(Rule &rule);

} // namespace weir::detect::rules
