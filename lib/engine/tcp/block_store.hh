// Bytes at arbitrary offsets of a stream, in fixed blocks. It does not know which bytes are valid.
#pragma once

#include <array>
#include <map>

#include "engine/tcp/range_set.hh"
#include "weir/bytes.hh"

namespace weir::engine {

class BlockStore {
  public:
    static constexpr size_t block_size = 2048;

    size_t blocks() const { return _blocks.size(); }

    /// Calls `visit(offset, data, size)` for the part of `range` in each block, making any that is
    /// missing.
    template <typename Visitor>
    void for_each(Range range, Visitor &&visit) {
        for (uint64_t at = range.begin; at < range.end;) {
            const size_t inside = at % block_size;
            const size_t size = std::min<uint64_t>(block_size - inside, range.end - at);
            visit(at, _blocks[at / block_size].bytes.data() + inside, size);
            at += size;
        }
    }

    void write(Range range, const uint8_t *source) {
        for_each(range, [&](uint64_t at, uint8_t *stored, size_t size) {
            std::copy_n(source + (at - range.begin), size, stored);
        });
    }

    /// As much of a range that was written as lies in its first block.
    Bytes start_of(Range range) const {
        const Block &block = _blocks.find(range.begin / block_size)->second;
        return Bytes{block.bytes.data(), block_size}
            .after(range.begin % block_size)
            .first(range.size());
    }

    /// Frees the blocks that lie wholly before `offset`.
    void free_before(uint64_t offset) {
        _blocks.erase(_blocks.begin(), _blocks.lower_bound(offset / block_size));
    }

  private:
    struct Block {
        Block() {} // "= default" would zero the bytes
        std::array<uint8_t, block_size> bytes;
    };

    std::map<uint64_t, Block> _blocks;
};

} // namespace weir::engine
