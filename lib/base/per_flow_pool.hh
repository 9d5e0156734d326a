// An `LruPool` whose objects are found by their flow's slot.
#pragma once

#include "base/lru_pool.hh"
#include "weir/per_flow.hh"

namespace weir::base {

/// A `T` for some flows. `T::footprint()` gives the bytes that one has on the heap.
template <typename T>
class PerFlowPool {
  public:
    PerFlowPool(uint32_t flow_capacity, uint64_t memory, uint64_t &evictions)
        : _handles(flow_capacity), _pool(memory, evictions), _evictions(evictions) {}

    T *find(uint32_t slot) {
        Entry *entry = _pool.find(_handles[slot]);
        return entry ? &entry->value : nullptr;
    }

    /// Makes a new one if the flow has none.
    T &obtain(uint32_t slot) {
        if (T *known = find(slot))
            return *known;
        Entry &entry = _pool.acquire(_handles[slot]);
        entry.slot = slot;
        return entry.value;
    }

    void erase(uint32_t slot) { _pool.destroy(_handles[slot]); }

    /// Call it after changing a flow's `T`. It evicts as `LruPool::touch` does, and then this `T` if
    /// that alone exceeds the cap. It calls `on_eviction(slot)` for each.
    template <typename OnEviction>
    void touch(uint32_t slot, OnEviction &&on_eviction) {
        _pool.touch(_handles[slot], [&](const Entry &entry) { on_eviction(entry.slot); });
        if (!_pool.is_over_cap())
            return;
        erase(slot);
        ++_evictions;
        on_eviction(slot);
    }

  private:
    struct Entry {
        T value{};
        uint32_t slot = 0;

        size_t footprint() const { return value.footprint(); }
    };

    PerFlow<PoolHandle> _handles;
    LruPool<Entry> _pool;
    uint64_t &_evictions;
};

} // namespace weir::base
