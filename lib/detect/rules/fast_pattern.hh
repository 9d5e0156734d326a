// Chooses each rule's fast pattern: a literal that must occur before the rule is evaluated.
#pragma once

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// The longest literal that is scanned for. Each scan of a stream starts this many bytes, less one,
/// before the new data, to find literals that span two segments.
constexpr size_t max_literal_size = 24;

/// Uses `asked`, the rule's own `fast_pattern`, if it is eligible, and otherwise the rarest
/// content. A rule with no fast pattern is evaluated on every message.
std::optional<FastPattern> choose_fast_pattern(const std::vector<Step> &steps,
                                               std::optional<FastPattern> asked);

/// Shifts the fast patterns within their contents, so that few of them end in the same bytes.
/// Hyperscan filters by the last bytes of its literals, and then tries every literal that ends in
/// them.
void spread_fast_patterns(std::vector<Rule> &rules);

} // namespace weir::detect::rules
