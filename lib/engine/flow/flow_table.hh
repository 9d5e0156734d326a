// The flows of one engine: a slab of records, and an index over their keys.
#pragma once

#include <array>
#include <vector>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/flow/flow_index.hh"

namespace weir::engine {

class FlowTable {
  public:
    /// Its serial numbers are `first`, and every `step`th after it.
    FlowTable(uint32_t capacity, uint64_t seed, uint32_t first = 1, uint32_t step = 1);

    uint32_t hash(const FlowKey &key) const {
        const uint64_t wide =
            XXH3_64bits_withSecret(&key, sizeof key, _secret.data(), _secret.size());
        return static_cast<uint32_t>(wide) | FlowIndex::occupied;
    }

    /// A lookup comes in steps, each well before the next: fetch the bucket, guess the slot from
    /// the hash alone, fetch that slot, `find`. A guess is a valid slot, but may be wrong or stale.
    void prefetch_bucket(uint32_t hash) const { _index.prefetch(hash); }
    Slot guess(uint32_t hash) const { return _index.guess(hash); }
    void prefetch(Slot slot) const {
        const auto *lines = reinterpret_cast<const char *>(&_records[slot]);
#pragma GCC unroll 3
        for (size_t at = 0; at < sizeof(FlowRecord); at += alignof(FlowRecord))
            prefetch_line(lines + at);
    }
    /// Whether the slot holds this flow. The hash is compared too, because each generated layer has
    /// its own flow for a key, under a different hash.
    bool holds(Slot slot, const FlowKey &key, uint32_t hash) const {
        const FlowRecord &flow = _records[slot];
        return slot < _used && flow.serial != 0 && flow.hash == hash && flow.key == key;
    }
    Slot find(const FlowKey &key, uint32_t hash, Slot guess) const {
        if (holds(guess, key, hash))
            return guess;
        return _index.find(hash, [&](Slot slot) { return _records[slot].key == key; });
    }
    Slot find(FlowId id) const;

    bool full() const {
        return _free == no_slot && _used >= _limit;
    }
    /// Says that memory allows this many flows. The index takes its final size when a sixteenth of
    /// them have come, so it never doubles in a full process, and a small run does not pay for it.
    void reserve(uint64_t flows);
    uint32_t slots_used() const {
        return _used;
    }
    void limit_slots(uint64_t slots) {
        _limit = std::min<uint64_t>(slots, _capacity);
    }
    /// Adds a zeroed record with this key and the next serial number. The table must not be full.
    Slot insert(const FlowKey &key, uint32_t hash);
    /// Takes a flow out of the index, so that its key may start another. It keeps its slot.
    void retire(Slot slot);
    bool is_retired(Slot slot) const {
        return _records[slot].hash == 0;
    }
    void erase(Slot slot);
    void clear();

    /// Every flow, oldest first.
    std::vector<Slot> slots() const;

    FlowRecord &operator[](Slot slot) {
        return _records[slot];
    }
    const FlowRecord &operator[](Slot slot) const {
        return _records[slot];
    }

  private:
    FlowRecord _blank{}; ///< copying this is faster than the `rep stos` that GCC zeroes with
    FlowIndex _index;
    PerFlow<FlowRecord> _records;
    uint32_t _capacity;
    uint32_t _limit = _capacity;
    uint32_t _reserved = 0;
    uint64_t _reserve_at = 0; ///< the number of slots at which the index grows to `_reserved`
    uint32_t _used = 0;       ///< slots from here on hold nothing, not even a free-list link
    Slot _free = no_slot;
    uint64_t _next_serial;
    uint32_t _serial_step;
    std::array<uint8_t, XXH3_SECRET_DEFAULT_SIZE> _secret;
};

} // namespace weir::engine
