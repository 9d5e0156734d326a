// The subscribers of one event, in the order in which they run.
#pragma once

#include <algorithm>
#include <vector>

#include "weir/plan.hh"

namespace weir {

class Listeners {
  public:
    struct Listener {
        NodeId node;
        Guard guard;
    };

    Listeners() = default;
    explicit Listeners(const std::vector<Listener> &in_turn);

    /// Calls `call(node)` for each one whose guard lets `event` pass.
    template <typename Call>
    void for_each(const Event &event, Call &&call) const {
        for (const Step &step : _steps) {
            if (!step.key) {
                call(step.node);
                continue;
            }
            const uint64_t value = step.key(event);
            if (const Cluster *cluster = step.cluster_of(value))
                for (const auto &[node, guard] : cluster->members)
                    if (value >= guard.low && value <= guard.high)
                        call(node);
        }
    }

    size_t memory() const;

  private:
    /// Guards whose ranges overlap.
    struct Cluster {
        uint64_t low;
        uint64_t high;
        std::vector<Listener> members;
    };
    /// One listener without a guard, or neighbours whose guards have the same key.
    struct Step {
        uint64_t (*key)(const Event &);
        NodeId node;
        std::vector<Cluster> clusters; ///< disjoint and ascending

        const Cluster *cluster_of(uint64_t value) const {
            if (value < clusters.front().low || value > clusters.back().high)
                return nullptr;
            const Cluster &next =
                *std::partition_point(clusters.begin(), clusters.end(),
                                      [&](const Cluster &cluster) { return cluster.high < value; });
            return next.low <= value ? &next : nullptr;
        }
    };

    using Position = std::vector<Listener>::const_iterator;
    static std::vector<Cluster> clusters_of(Position first, Position last);

    std::vector<Step> _steps;
};

} // namespace weir
