// Works out what a rule is evaluated on: packets, the messages of streams, transactions or files.
#pragma once

#include "detect/rules/keywords/draft.hh"

namespace weir::detect::rules {

/// Throws `std::invalid_argument` if nothing has all that the rule reads.
void choose_routes(RuleDraft &draft);

} // namespace weir::detect::rules
