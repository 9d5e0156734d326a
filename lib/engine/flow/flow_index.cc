#include "engine/flow/flow_index.hh"

#include <utility>

namespace weir::engine {

FlowIndex::FlowIndex(uint32_t expected)
    : _mask(buckets_for(expected) - 1), _memory(sizeof(Bucket) * (_mask + 1)) {}

uint32_t FlowIndex::buckets_for(uint32_t expected) {
    uint32_t buckets = initial_buckets;
    while (room_in(buckets) < expected)
        buckets *= 2;
    return buckets;
}

void FlowIndex::insert(uint32_t hash, Slot slot) {
    if (_size >= room_in(_mask + 1))
        reserve(_size + 1);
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

void FlowIndex::reserve(uint32_t expected) {
    if (expected <= room_in(_mask + 1))
        return;
    FlowIndex larger(expected);
    for (uint32_t position = 0; position <= _mask; ++position) {
        const Bucket &bucket = bucket_at(position);
        for (unsigned i = 0; i < entries; ++i)
            if (bucket.hashes[i] != 0)
                larger.place(bucket.hashes[i], bucket.slots[i]);
    }
    *this = std::move(larger);
}

} // namespace weir::engine
