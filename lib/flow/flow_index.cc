#include "flow/flow_index.hh"

#include <utility>

namespace weir {

void FlowIndex::insert(uint32_t hash, Slot slot) {
    // At 4.5 entries a bucket, one bucket in twelve spills.
    if (uint64_t{_size} * 2 >= uint64_t{_mask + 1} * 9)
        grow();
    place(hash, slot);
}

void FlowIndex::place(uint32_t hash, Slot slot) {
    for (uint32_t position = hash;; ++position) {
        Bucket &bucket = bucket_at(position);
        if (const unsigned empty = bucket.entries_with(0)) {
            bucket.hashes[__builtin_ctz(empty)] = hash;
            bucket.slots[__builtin_ctz(empty)] = slot;
            ++_size;
            return;
        }
        ++bucket.spilled;
    }
}

void FlowIndex::erase(uint32_t hash, Slot slot) {
    for (uint32_t position = hash;; ++position) {
        Bucket &bucket = bucket_at(position);
        for (unsigned hits = bucket.entries_with(hash); hits != 0; hits &= hits - 1) {
            if (bucket.slots[__builtin_ctz(hits)] == slot) {
                bucket.hashes[__builtin_ctz(hits)] = 0;
                --_size;
                return;
            }
        }
        --bucket.spilled;
    }
}

void FlowIndex::grow() {
    FlowIndex larger((_mask + 1) * 2);
    for (uint32_t position = 0; position <= _mask; ++position) {
        const Bucket &bucket = bucket_at(position);
        for (unsigned i = 0; i < entries; ++i)
            if (bucket.hashes[i] != 0)
                larger.place(bucket.hashes[i], bucket.slots[i]);
    }
    *this = std::move(larger);
}

} // namespace weir
