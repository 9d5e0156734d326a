// The comparisons of numbers, which each dialect writes in its own way.
#pragma once

#include <string_view>

#include "base/interval_set.hh"
#include "weir/rule_keyword.hh"

namespace weir::detect::rules {

struct Range {
    Interval<int64_t> allowed;
    bool negated = false;

    Comparison comparison() const;
};

/// `is_size` is for `dsize` and `urilen`, whose `a<>b` includes its ends in Snort 2 alone. Throws
/// `std::invalid_argument`.
Range parse_range(std::string_view text, int64_t highest, Dialect dialect, bool is_size = false);

} // namespace weir::detect::rules
