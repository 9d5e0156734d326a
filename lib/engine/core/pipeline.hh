// Takes a batch through three stages in small groups, so that cache misses overlap the work on
// earlier packets. Prefetches come in tight loops, because one that misses the TLB holds up all but
// its close neighbours.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weir/namespaces.hh"

namespace weir::engine {

template <typename Item>
class Pipeline {
  public:
    /// Calls `round(newest, middle, oldest)` until `count` packets have been all three. Each
    /// argument calls what it is given with every `(Item &, index in the batch)` of its group.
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
            // A group before the first wraps round, and so fails the same test as one past the end.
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
