// Hashes of the chunks that streams have delivered. With them, a passive chain notices a
// retransmission with other bytes, at a fraction of the cost of keeping copies.
#pragma once

#include <array>

#include "base/prefetch.hh"
#include "engine/tcp/stream.hh"
#include "weir/per_flow.hh"

namespace weir::engine {

/// All streams append to one ring, so that a chunk costs no allocation and no cache miss.
class Digests {
  public:
    enum class Comparison : uint8_t {
        same,
        different,
        unknown ///< the copy is cut at other places than the chunks were, or they are forgotten
    };

    /// The ring takes at most `memory` bytes.
    Digests(uint32_t flow_capacity, uint64_t memory);

    void prefetch(StreamName name) const {
        if (_count != 0)
            prefetch_line(&_latest[name]);
    }
    void add(StreamName name, const Chunk &chunk);
    /// Compares `copy` with the delivered bytes at `offset`. Those before `from` do not matter.
    Comparison compare(StreamName name, uint64_t offset, Bytes copy, uint64_t from);

  private:
    struct Entry {
        uint64_t digest;
        uint64_t offset;
        uint32_t size;
        uint32_t back; ///< how many entries ago the stream's previous one was added; 0 is none
    };
    struct Latest {
        uint64_t number; ///< of the stream's latest entry
        uint32_t end;    ///< the low bits of the offset at which that chunk ends
        uint32_t steps;  ///< how many more entries the stream's comparisons may visit
    };

    static constexpr size_t secret_size = 192;

    uint64_t digest_of(Bytes bytes) const;
    Entry &entry(uint64_t number) const {
        return static_cast<Entry *>(_ring.data())[number & (_capacity - 1)];
    }
    bool is_kept(uint64_t number) const { return number != 0 && _count - number < _capacity; }

    uint64_t _capacity; ///< a power of two
    LazyMemory _ring;
    uint64_t _count = 0; ///< entries are numbered from 1
    PerFlow<Latest> _latest;
    /// Random, so that no sender can choose two payloads with one hash.
    std::array<uint8_t, secret_size> _secret;
};

} // namespace weir::engine
