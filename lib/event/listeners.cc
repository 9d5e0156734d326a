#include "event/listeners.hh"

namespace weir {

Listeners::Listeners(const std::vector<Listener> &in_turn) {
    for (auto first = in_turn.begin(); first != in_turn.end();) {
        const auto key = first->guard.key;
        if (!key) {
            _steps.push_back({nullptr, first++->node, {}});
            continue;
        }
        const auto last = std::find_if(first, in_turn.end(),
                                       [&](const Listener &next) { return next.guard.key != key; });
        if (std::vector<Cluster> clusters = clusters_of(first, last); !clusters.empty())
            _steps.push_back({key, Plan::none, std::move(clusters)});
        first = last;
    }
}

std::vector<Listeners::Cluster> Listeners::clusters_of(Position first, Position last) {
    std::vector<Guard> guards;
    for (auto listener = first; listener != last; ++listener)
        if (listener->guard.low <= listener->guard.high)
            guards.push_back(listener->guard);
    std::sort(guards.begin(), guards.end(),
              [](const Guard &a, const Guard &b) { return a.low < b.low; });

    std::vector<Cluster> clusters;
    for (const Guard &guard : guards) {
        if (clusters.empty() || guard.low > clusters.back().high)
            clusters.push_back({guard.low, guard.high, {}});
        clusters.back().high = std::max(clusters.back().high, guard.high);
    }
    for (auto listener = first; listener != last; ++listener) {
        const Guard &guard = listener->guard;
        if (guard.low <= guard.high)
            std::partition_point(clusters.begin(), clusters.end(), [&](const Cluster &cluster) {
                return cluster.high < guard.low;
            })->members.push_back(*listener);
    }
    return clusters;
}

size_t Listeners::memory() const {
    size_t bytes = _steps.capacity() * sizeof(Step);
    for (const Step &step : _steps) {
        bytes += step.clusters.capacity() * sizeof(Cluster);
        for (const Cluster &cluster : step.clusters)
            bytes += cluster.members.capacity() * sizeof(Listener);
    }
    return bytes;
}

} // namespace weir
