// Values as an expression spells them. Each function throws `std::invalid_argument`.
#pragma once

#include "base/interval_set.hh"
#include "detect/expression/field.hh"
#include "detect/expression/tokens.hh"

namespace weir::detect::expression {

/// `80`, `0x50`, or a size such as `64K` or `1.5MB`.
uint64_t number_of(const Token &token);
/// `200ms` or `1.5h`, in nanoseconds.
uint64_t duration_of(const Token &token);
bool is_duration(const Token &token);
bool flag_of(const Token &token);
/// An address of either version, or a prefix.
Interval<IpNumber> hosts_of(const Token &token);
/// A value of a field that is neither an address nor text.
uint64_t value_of(const Token &token, const Field &field);

} // namespace weir::detect::expression
