// Takes a batch through three stages in small groups, so that cache misses overlap the work on
// earlier packets. Prefetches are issued together in tight loops, because a prefetch that misses
// the TLB stalls all instructions but those close behind it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weir/namespaces.hh"

namespace weir::engine {

template <typename Item>
class Pipeline {
  public:
    /// Calls `round(newest, middle, oldest)` until each of `count` packets has been through all
    /// three stages. Each argument is a function that takes a callback, and calls it with `(Item &,
    /// index in the batch)` for every packet in that stage's group.
    template <typename Round>
    void run(size_t count, Round &&round) {
        for (size_t first = 0; first < count + 2 * group_size; first += group_size)
            round(group(first, count), group(first - group_size, count),
                  group(first - 2 * group_size, count));
    }

  private:
    static constexpr size_t group_size = 4;

    auto group(size_t first, size_t count) {
        return [this, first, count](auto &&stage) {
            // For a group before the first, the unsigned `first` has wrapped, so this test skips it
            // too.
            if (first >= count)
                return;
            Item *item = _groups[first / group_size % _groups.size()].data();
            for (size_t i = first, end = std::min(first + group_size, count); i < end; ++i)
                stage(*item++, i);
        };
    }

    std::array<std::array<Item, group_size>, 4> _groups{};
};

} // namespace weir::engine
