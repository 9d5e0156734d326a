// Reads the part of a rule that lies between its action and its options.
#pragma once

#include "detect/rules/keywords/draft.hh"

namespace weir::detect::rules {

/// Throws `std::invalid_argument`.
void read_header(RuleDraft &draft, std::string_view text);

/// Whether the first word of a header is `tcp`, `udp`, `icmp` or `ip`, which every dialect has.
bool is_common_protocol(std::string_view name);

} // namespace weir::detect::rules
