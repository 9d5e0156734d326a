// Keeps one copy of the bytes that waiting bodies have in common. Any thread may use it.
#pragma once

#include <list>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "weir/slices.hh"

namespace weir::proxy {

/// The size of the first chunk, which is all of the bytes if they have no cut. A cut depends only on
/// the bytes just before it, so an insertion changes a chunk or two, and not all that follow.
size_t first_chunk_size(std::string_view bytes);

/// New bytes are stored in blocks of several chunks. When a chunk is found in one, the match is
/// extended to both sides byte by byte, so a body keeps little more than the bytes that are its own.
class ChunkTable {
  public:
    struct Shared {
        Slices bytes;
        /// How many of them the table had, and in how many runs.
        size_t found_size = 0;
        size_t matches = 0;
    };

    explicit ChunkTable(uint64_t capacity);

    /// Returns the same bytes, in the table's memory. New ones are kept for other bodies if there is
    /// room.
    Shared share(std::string_view bytes);
    /// Forgets the blocks that no body needs any more. Returns how many bytes have been freed since
    /// the last call, by this or by the finding of copies.
    uint64_t sweep();

    uint64_t size() const { return _size; }
    bool is_full() const { return _size >= _capacity; }

  private:
    struct Stored {
        size_t memory() const;

        Slices bytes;
        std::vector<uint64_t> hashes;
    };
    struct Place {
        const Stored *block;
        size_t offset;
    };

    uint64_t hash(std::string_view chunk) const;
    void store(std::string_view bytes, Slices &to);

    const uint64_t _capacity;
    /// Nobody can prepare chunks that have one hash.
    const uint64_t _seed;
    std::mutex _mutex;
    std::list<Stored> _blocks;
    std::unordered_map<uint64_t, Place> _chunks;
    std::atomic<uint64_t> _size = 0;
    uint64_t _freed_size = 0;
};

} // namespace weir::proxy
