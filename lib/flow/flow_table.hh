// The flows of one engine: a slab of records, and an index over their keys.
#pragma once

#include <vector>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "flow/flow_index.hh"

namespace weir {

class FlowTable {
  public:
    FlowTable(uint32_t capacity, uint64_t seed)
        : _records(capacity), _capacity(capacity), _seed(seed) {}

    uint32_t hash(const FlowKey &key) const {
        return static_cast<uint32_t>(XXH3_64bits_withSeed(&key, sizeof key, _seed)) |
               FlowIndex::occupied;
    }

    /// Two hints, each to be given well before the next step: the bucket, the flow, `find`.
    void prefetch_bucket(uint32_t hash) const { _index.prefetch(hash); }
    void prefetch_flow(uint32_t hash) const {
        const Slot slot = _index.find(hash, [](Slot) { return true; });
        if (slot != no_slot)
            prefetch(slot);
    }

    Slot find(const FlowKey &key, uint32_t hash) const {
        return _index.find(hash, [&](Slot slot) { return _records[slot].key == key; });
    }
    Slot find(FlowId id) const;

    bool full() const { return _free == no_slot && _used == _capacity; }
    /// Adds a zeroed record with this key and the next serial number. The table must not be full.
    Slot insert(const FlowKey &key, uint32_t hash);
    void erase(Slot slot);
    void clear();

    /// Every flow, oldest first.
    std::vector<Slot> slots() const;

    FlowRecord &operator[](Slot slot) { return _records[slot]; }
    const FlowRecord &operator[](Slot slot) const { return _records[slot]; }

  private:
    void prefetch(Slot slot) const {
        const auto *lines = reinterpret_cast<const char *>(&_records[slot]);
        for (size_t at = 0; at < sizeof(FlowRecord); at += alignof(FlowRecord))
            __builtin_prefetch(lines + at, 1);
        // GCC takes a function that only prefetches to have no effect, and drops the call.
        asm volatile("");
    }

    FlowIndex _index;
    PerFlow<FlowRecord> _records;
    uint32_t _capacity;
    uint32_t _used = 0; ///< slots from here on hold nothing, not even a free-list link
    Slot _free = no_slot;
    uint64_t _serial = 0;
    uint64_t _seed;
};

} // namespace weir
