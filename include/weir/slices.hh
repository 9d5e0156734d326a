// Queues of bytes that the proxy can move and share without copying them.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "weir/bytes.hh"

namespace weir::proxy {

/// Memory that is freed when its last slice is. Its bytes follow it, and never change once they
/// are in a slice, so any thread may hold one.
struct Block {
    /// The size of the blocks into which sockets read.
    static constexpr uint32_t standard_size = 64 << 10;

    static Block *make(uint32_t capacity);
    void retain() { references.fetch_add(1, std::memory_order_relaxed); }
    void release();
    char *bytes() { return reinterpret_cast<char *>(this + 1); }

    std::atomic<uint32_t> references;
    uint32_t capacity;
    uint32_t filled;
};

struct Slice {
    Block *block;
    uint32_t offset;
    uint32_t size;

    std::string_view text() const { return {block->bytes() + offset, size}; }
};

/// A queue of bytes. A copy shares them with the original.
class Slices {
  public:
    Slices() = default;
    explicit Slices(std::string_view text) { append(text); }
    Slices(const Slices &other) { append(other); }
    Slices(Slices &&other) noexcept { steal(other); }
    Slices &operator=(Slices other) noexcept;
    ~Slices() { clear(); }

    size_t size() const { return _size; }
    bool empty() const { return _size == 0; }
    const Slice *begin() const { return _slices + _first; }
    const Slice *end() const { return _slices + _last; }
    /// The first bytes that lie together in memory. It is empty only if the queue is.
    std::string_view front() const { return empty() ? std::string_view() : begin()->text(); }
    /// A copy of at most `limit` bytes from the front.
    std::string text(size_t limit = SIZE_MAX) const;
    /// Copies the first `count` bytes, which must be there.
    void copy_to(char *to, size_t count) const;

    void append(std::string_view text);
    void append(const Slices &other);
    /// Moves at most `count` bytes from the front of `other` to the back of this queue.
    void take_from(Slices &other, size_t count = SIZE_MAX);
    /// Removes at most `count` bytes from the front.
    void drop(size_t count);
    void clear();

    struct Room {
        char *bytes;
        size_t size;
    };
    /// At least `size` bytes to write into. Call `commit` with the number that were written, before
    /// this thread adds to any other queue.
    static Room room(size_t size);
    void commit(size_t size);

    /// Call it after adding to a queue that may stay for long. It copies the small slices at the
    /// back, each of which could otherwise keep a whole block alive.
    void compact();
    /// A copy in one block of exactly its size.
    Slices flattened() const;

  private:
    static constexpr uint32_t inline_capacity = 2;

    /// Takes over one reference to the slice's block.
    void push(Slice slice);
    void steal(Slices &other);
    void reset();

    Slice *_slices = _inline;
    uint32_t _first = 0;
    uint32_t _last = 0;
    uint32_t _capacity = inline_capacity;
    size_t _size = 0;
    Slice _inline [inline_capacity] {};
};

} // namespace weir::proxy
