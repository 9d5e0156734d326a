// The options that test a packet's IP, TCP and ICMP headers.
#pragma once

#include <string_view>

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// Empty if the option is not one of these. Throws `std::invalid_argument`.
std::optional<FieldTest> parse_field_test(std::string_view name, std::string_view value);

/// Reads `N`, `<N`, `>N`, `<=N`, `>=N` and `N<>M`, whose ends count only if `inclusive`.
Interval<int64_t> parse_interval(std::string_view text, int64_t highest, bool inclusive);

} // namespace weir::detect::rules
