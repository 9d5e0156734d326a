// Parts of a stream: which offsets are here, and their bytes.
#pragma once

#include "engine/tcp/block_store.hh"
#include "weir/event.hh"

namespace weir::engine {

struct SparseBytes {
    /// A tree node with the allocator's header.
    static constexpr uint64_t node_cost = 64;

    RangeSet ranges;
    BlockStore bytes;

    /// The first bytes within `wanted` that lie together in memory; empty if there are none.
    Chunk first_within(Range wanted) const {
        const Range found = ranges.first_within(wanted);
        return found.size() == 0 ? Chunk{} : Chunk{bytes.start_of(found), found.begin};
    }
    void erase_before(uint64_t offset) {
        ranges.erase_before(offset);
        bytes.free_before(ranges.empty() ? UINT64_MAX : offset);
    }
    uint64_t memory() const {
        return ranges.count() * node_cost + bytes.blocks() * (BlockStore::block_size + node_cost);
    }
};

} // namespace weir::engine
