// Sets of numbers, ports or addresses, as sorted intervals.
#pragma once

#include <algorithm>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::base {

/// Both ends are included.
template <typename T>
struct Interval {
    T low;
    T high;

    bool has(const T &value) const { return !(value < low) && !(high < value); }
};

template <typename T>
class IntervalSet {
  public:
    IntervalSet() = default;
    /// Takes intervals in any order. Those that overlap are joined, but not those that only touch.
    explicit IntervalSet(std::vector<Interval<T>> intervals) {
        std::sort(intervals.begin(), intervals.end(),
                  [](const auto &a, const auto &b) { return a.low < b.low; });
        for (const Interval<T> &next : intervals)
            append(next);
    }

    /// `next` must not start before any interval that the set has.
    void append(const Interval<T> &next) {
        if (_intervals.empty() || _intervals.back().high < next.low)
            _intervals.push_back(next);
        else
            _intervals.back().high = std::max(_intervals.back().high, next.high);
    }

    bool empty() const { return _intervals.empty(); }
    bool has(const T &value) const {
        const auto found = std::partition_point(_intervals.begin(), _intervals.end(),
                                                [&](const auto &at) { return at.high < value; });
        return found != _intervals.end() && !(value < found->low);
    }
    /// From the lowest value to the highest. The set must not be empty.
    Interval<T> hull() const { return {_intervals.front().low, _intervals.back().high}; }
    /// The number of values, for a `T` that is narrower than `size_t`.
    size_t size() const {
        size_t sum = 0;
        for (const Interval<T> &interval : _intervals)
            sum += size_t{interval.high} - interval.low + 1;
        return sum;
    }
    /// Sorted and disjoint.
    const std::vector<Interval<T>> &intervals() const { return _intervals; }

  private:
    std::vector<Interval<T>> _intervals;
};

} // namespace weir::base
