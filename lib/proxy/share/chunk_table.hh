// Keeps one copy of each chunk that waiting bodies have in common. Any thread may use it.
#pragma once

#include <mutex>
#include <unordered_map>

#include "weir/slices.hh"

namespace weir::proxy {

/// The size of the first chunk, or 0 if its end has not arrived. The cuts depend only on the bytes
/// just before them, so an insertion changes one chunk or two, and not all that follow.
size_t first_chunk_size(std::string_view bytes);

class ChunkTable {
  public:
    explicit ChunkTable(uint64_t capacity);

    /// Appends the chunk to `to`, and returns whether the table had it. A new one is kept for other
    /// bodies, if there is room.
    bool append(std::string_view chunk, Slices &to);
    /// Forgets the chunks that no body has any more.
    void sweep();

    uint64_t size() const { return _size; }
    bool is_full() const { return _size >= _capacity; }

  private:
    const uint64_t _capacity;
    /// Nobody can prepare chunks that have one hash.
    const uint64_t _seed;
    std::mutex _mutex;
    std::unordered_map<uint64_t, Slices> _chunks;
    std::atomic<uint64_t> _size = 0;
};

} // namespace weir::proxy
