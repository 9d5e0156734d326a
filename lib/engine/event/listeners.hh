// The subscribers of one event, in the order in which they run.
#pragma once

#include <algorithm>
#include <vector>

#include "weir/plan.hh"

namespace weir::engine {

struct Listener {
    Subscriber *subscriber;
    NodeId node;
};

class Listeners {
  public:
    struct Guarded {
        Listener listener;
        Guard guard;
    };

    Listeners() = default;
    explicit Listeners(const std::vector<Guarded> &in_turn);

    /// Calls `call(Listener)` for each one whose guard lets `event` pass.
    template <typename Call>
    void for_each(const Event &event, Call &&call) const {
        for (const Listener &step : _steps) {
            if (__builtin_expect(step.subscriber != nullptr, true))
                call(step);
            else
                _groups[step.node].for_each(event, call);
        }
    }

    size_t memory() const;

  private:
    /// Guards whose ranges overlap.
    struct Cluster {
        uint64_t low;
        uint64_t high;
        std::vector<Guarded> members;
    };
    /// Neighbours whose guards have the same key.
    struct Group {
        uint64_t (*key)(const Event &);
        std::vector<Cluster> clusters; ///< disjoint and ascending

        template <typename Call>
        [[gnu::noinline]] void for_each(const Event &event, Call call) const {
            const uint64_t value = key(event);
            const auto next =
                std::partition_point(clusters.begin(), clusters.end(),
                                     [&](const Cluster &cluster) { return cluster.high < value; });
            if (next == clusters.end() || next->low > value)
                return;
            for (const auto &[listener, guard] : next->members)
                if (value >= guard.low && value <= guard.high)
                    call(listener);
        }
    };

    using Position = std::vector<Guarded>::const_iterator;
    static std::vector<Cluster> clusters_of(Position first, Position last);

    /// An entry with a null subscriber stands for a group. Its `node` is an index into `_groups`.
    std::vector<Listener> _steps;
    std::vector<Group> _groups;
};

} // namespace weir::engine
