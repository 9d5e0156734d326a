#include "engine/event/listeners.hh"

namespace weir::engine {

Listeners::Listeners(const std::vector<Guarded> &in_turn) {
    for (auto first = in_turn.begin(); first != in_turn.end();) {
        const auto key = first->guard.key;
        if (!key) {
            _steps.push_back(first++->listener);
            continue;
        }
        const auto last = std::find_if(first, in_turn.end(),
                                       [&](const Guarded &next) { return next.guard.key != key; });
        _steps.push_back({nullptr, static_cast<NodeId>(_groups.size())});
        _groups.push_back({key, clusters_of(first, last)});
        first = last;
    }
    _steps.shrink_to_fit();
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
    size_t bytes = _steps.capacity() * sizeof(Listener) + _groups.capacity() * sizeof(Group);
    for (const Group &group : _groups) {
        bytes += group.clusters.capacity() * sizeof(Cluster);
        for (const Cluster &cluster : group.clusters)
            bytes += cluster.members.capacity() * sizeof(Guarded);
    }
    return bytes;
}

} // namespace weir::engine
