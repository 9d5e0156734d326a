// Values as an expression spells them. Each function throws `std::invalid_argument`.
#pragma once

#include <algorithm>
#include <vector>

#include "detect/expression/field.hh"
#include "detect/expression/tokens.hh"

namespace weir::detect::expression {

/// Both ends are included.
template <typename T>
struct Interval {
    T low;
    T high;
};

/// Sorted intervals that do not overlap.
template <typename T>
class IntervalSet {
  public:
    IntervalSet() = default;
    explicit IntervalSet(std::vector<Interval<T>> intervals) {
        std::sort(intervals.begin(), intervals.end(),
                  [](const auto &a, const auto &b) { return a.low < b.low; });
        for (const Interval<T> &next : intervals)
            if (_intervals.empty() || _intervals.back().high < next.low)
                _intervals.push_back(next);
            else
                _intervals.back().high = std::max(_intervals.back().high, next.high);
    }

    bool has(const T &value) const {
        const auto found = std::partition_point(_intervals.begin(), _intervals.end(),
                                                [&](const auto &at) { return at.high < value; });
        return found != _intervals.end() && !(value < found->low);
    }
    /// The set must not be empty.
    Interval<T> hull() const { return {_intervals.front().low, _intervals.back().high}; }

  private:
    std::vector<Interval<T>> _intervals;
};

/// `80`, `0x50`, or a size such as `64K` or `1.5MB`.
uint64_t number_of(const Token &token);
/// `200ms` or `1.5h`, in nanoseconds.
uint64_t duration_of(const Token &token);
bool is_duration(const Token &token);
bool flag_of(const Token &token);
/// An address of either version, or a prefix.
Interval<HostNumber> hosts_of(const Token &token);
/// A value of a field that is neither an address nor text.
uint64_t value_of(const Token &token, const Field &field);

} // namespace weir::detect::expression
