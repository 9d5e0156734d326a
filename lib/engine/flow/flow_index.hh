// Maps 32-bit hashes to slots. It never reads a flow, so growing it touches none.
#pragma once

#include <cstdint>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "engine/flow/flow_record.hh"
#include "base/prefetch.hh"
#include "weir/per_flow.hh"

namespace weir::engine {

class FlowIndex {
  public:
    /// Every hash has this bit, so that 0 can mark an empty entry.
    static constexpr uint32_t occupied = 1U << 31;

    /// It holds `expected` entries before it first grows.
    explicit FlowIndex(uint32_t expected = 0);

    /// The first slot with this hash that `is_match` accepts, or `no_slot`.
    template <typename Match>
    Slot find(uint32_t hash, Match &&is_match) const {
        for (uint32_t probe = 0; probe <= _mask; ++probe) {
            const Bucket &bucket = bucket_at(hash + probe);
            for (unsigned hits = bucket.entries_with(hash); hits != 0; hits &= hits - 1) {
                const Slot slot = bucket.slots[__builtin_ctz(hits)];
                if (is_match(slot))
                    return slot;
            }
            if (bucket.spilled == 0)
                break;
        }
        return no_slot;
    }

    /// The first slot with this hash, or else 0.
    Slot guess(uint32_t hash) const {
        const Slot slot = find(hash, [](Slot) { return true; });
        return slot == no_slot ? 0 : slot;
    }
    void prefetch(uint32_t hash) const { prefetch_line(&bucket_at(hash)); }
    void insert(uint32_t hash, Slot slot);
    void erase(uint32_t hash, Slot slot);
    /// Makes room for this many entries, if there is less.
    void reserve(uint32_t expected);

  private:
    static constexpr uint32_t initial_buckets = 1024;
    static constexpr unsigned entries = 7;

    struct alignas(64) Bucket {
        uint32_t hashes[entries];
        uint32_t spilled; ///< entries that found this bucket full and went on to a later one
        Slot slots[entries];

        /// One bit for each entry that has this hash.
        unsigned entries_with(uint32_t hash) const {
#ifdef __SSE2__
            const auto *lanes = reinterpret_cast<const __m128i *>(this);
            const __m128i wanted = _mm_set1_epi32(static_cast<int>(hash));
            const __m128i equal = _mm_packs_epi32(_mm_cmpeq_epi32(lanes[0], wanted),
                                                  _mm_cmpeq_epi32(lanes[1], wanted));
            return _mm_movemask_epi8(_mm_packs_epi16(equal, equal)) & ((1U << entries) - 1);
#else
            unsigned hits = 0;
            for (unsigned i = 0; i < entries; ++i)
                hits |= unsigned{hashes[i] == hash} << i;
            return hits;
#endif
        }
    };

    /// At 4.5 entries a bucket, one bucket in twelve spills.
    static uint64_t room_in(uint64_t buckets) {
        return buckets * 9 / 2;
    }
    static uint32_t buckets_for(uint32_t expected);

    Bucket &bucket_at(uint32_t position) const {
        return static_cast<Bucket *>(_memory.data())[position & _mask];
    }
    void place(uint32_t hash, Slot slot);

    uint32_t _mask;
    LazyMemory _memory;
    uint32_t _size = 0;
};

} // namespace weir::engine
