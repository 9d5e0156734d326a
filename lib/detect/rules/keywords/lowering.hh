// Turns the payload options of any dialect into steps that mean the same in all.
#pragma once

#include "detect/rules/keywords/draft.hh"

namespace weir::detect::rules {

/// Checks the draft's steps, chooses the fast pattern and links them. Throws
/// `std::invalid_argument`.
void lower_steps(RuleDraft &draft);

} // namespace weir::detect::rules
