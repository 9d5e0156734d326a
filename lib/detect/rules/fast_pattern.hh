// Chooses the literal whose absence spares a rule's evaluation.
#pragma once

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// Each scan of a stream goes back this far, less one byte.
constexpr size_t max_literal_size = 24;

/// Takes the author's `fast_pattern` if it can. With none, the rule is tried on every message.
std::optional<FastPattern> choose_fast_pattern(const std::vector<Step> &steps,
                                               std::optional<FastPattern> asked);

/// Moves the fast patterns within their contents, so that few of them end alike. Hyperscan sifts
/// by the last bytes, and then tries every literal that has them.
void spread_fast_patterns(std::vector<Rule> &rules);

} // namespace weir::detect::rules
