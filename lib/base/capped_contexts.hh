// Per-flow state of varying size, under one cap.
#pragma once

#include <list>
#include <utility>

#include "weir/per_flow.hh"

namespace weir::base {

/// A `T` for some flows. `T::memory()` says how many bytes one holds outside itself.
template <typename T>
class CappedContexts {
  public:
    CappedContexts(uint32_t flow_capacity, uint64_t memory)
        : _places(flow_capacity), _cap(memory) {}

    T *find(uint32_t slot) { return _places[slot] == Place() ? nullptr : &_places[slot]->value; }

    /// Makes it from `arguments` on first use.
    template <typename... Arguments>
    T &obtain(uint32_t slot, Arguments &&...arguments) {
        if (!find(slot))
            _places[slot] =
                _entries.emplace(_entries.end(), slot, std::forward<Arguments>(arguments)...);
        return _places[slot]->value;
    }

    void erase(uint32_t slot) {
        if (!find(slot))
            return;
        _used -= _places[slot]->cost;
        _entries.erase(std::exchange(_places[slot], Place()));
    }

    /// Call it after changing a flow's `T`. Until all fit, it erases those that have been unchanged
    /// for longest, and calls `evicted(slot)` for each.
    template <typename Evicted>
    void enforce_cap(uint32_t slot, Evicted &&evicted) {
        const Place place = _places[slot];
        const uint64_t cost = sizeof(Entry) + node_overhead + place->value.memory();
        _used += cost - std::exchange(place->cost, cost);
        _entries.splice(_entries.end(), _entries, place);
        while (_used > _cap) {
            const uint32_t quietest = _entries.front().slot;
            erase(quietest);
            evicted(quietest);
        }
    }

  private:
    static constexpr size_t node_overhead = 32; ///< the list's links and the allocator's header

    struct Entry {
        template <typename... Arguments>
        explicit Entry(uint32_t owner, Arguments &&...arguments)
            : value(std::forward<Arguments>(arguments)...), slot(owner) {}
        T value;
        uint32_t slot;
        uint64_t cost = 0;
    };
    using Place = typename std::list<Entry>::iterator;

    std::list<Entry> _entries;
    PerFlow<Place> _places;
    uint64_t _cap;
    uint64_t _used = 0;
};

} // namespace weir::base
