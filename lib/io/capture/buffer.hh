// The memory that a capture is read into and that its packets point to.
#pragma once

#include <atomic>
#include <memory>

#include "weir/bytes.hh"

namespace weir::io::capture {

/// A reference-counted piece of memory. It is freed once its buffer and every borrower have
/// released it.
class Chunk {
  public:
    /// Ends one reference from `Buffer::lend`. Any thread may call it, even after the buffer has gone.
    void release(uint64_t claims = 1) {
        if (_claims.fetch_sub(claims, std::memory_order_acq_rel) == claims)
            delete this;
    }

  private:
    friend class Buffer;

    /// The reference count starts at this value, and the buffer owns all of those references. It
    /// lends one by counting down its own share, which needs no atomic operation.
    static constexpr uint64_t all_claims = UINT64_MAX;

    explicit Chunk(size_t capacity) : _bytes(new uint8_t[capacity]), _capacity(capacity) {}
    ~Chunk() = default;

    std::unique_ptr<uint8_t[]> _bytes;
    size_t _capacity;
    std::atomic<uint64_t> _claims{all_claims};
};

/// A queue of bytes, in which those that were lent out never move.
///
/// One chunk is reused for as long as packets come back in time, so it stays in the L2 cache.
/// That makes read() faster than a mapping, where each record header is a cache miss.
class Buffer {
  public:
    static constexpr size_t default_chunk_size = size_t{128} << 10;

    struct Room {
        uint8_t *data;
        size_t size;
    };

    explicit Buffer(size_t chunk_size = default_chunk_size);
    ~Buffer() { _chunk->release(_claims); }
    Buffer(const Buffer &) = delete;
    Buffer &operator=(const Buffer &) = delete;

    Bytes unread() const { return _unread; }
    void consume(size_t count) { _unread = _unread.after(count); }

    /// Returns at least one byte of space after the unread bytes, and enough for them to grow to
    /// `wanted`. Consumed bytes that were not lent may be overwritten.
    Room make_room(size_t wanted);
    /// Appends the first `count` bytes of that space.
    void commit(size_t count) { _unread.size += count; }

    /// Appends bytes from outside the buffer, such as a file mapping, without copying them. The
    /// bytes just before `more` must equal the unread ones. Until `end_extension`, call neither
    /// `make_room` nor `lend`.
    void extend_over(Bytes more);
    /// Undoes `extend_over`: copies the unread bytes back into the buffer's own memory.
    void end_extension();

    /// Keeps the bytes consumed since the last `make_room` in place until the chunk is released.
    Chunk *lend() {
        --_claims;
        return _chunk;
    }

  private:
    Room room() const;
    void move_unread_to(Chunk &chunk);

    size_t _chunk_size;
    Chunk *_chunk;
    uint64_t _claims = Chunk::all_claims; ///< references to `_chunk` that were not lent
    Bytes _unread;
    const uint8_t *_chunk_end = nullptr; ///< after `extend_over`, where the bytes in `_chunk` ended
};

} // namespace weir::io::capture
