// Copies of the bytes that streams have already delivered. An inline chain compares every
// retransmission with them, and a midstream connection is delivered again from them if earlier
// bytes arrive.
#pragma once

#include <array>
#include <deque>
#include <list>

#include "engine/tcp/sparse_bytes.hh"
#include "engine/tcp/stream.hh"
#include "weir/per_flow.hh"

namespace weir::engine {

/// The most that one stream keeps. This is twice the largest window of Linux's defaults.
constexpr uint64_t max_retained = 64 << 20;

/// What is kept of one stream.
struct Retained {
    uint64_t begin = 0;        ///< the offset of the first of `bytes`
    std::deque<uint8_t> bytes; ///< the latest delivered bytes, with no gap among them
    /// Payloads that came with a wrong checksum. They are used only if no sound copy comes.
    SparseBytes damaged;
    uint8_t restarts = 0; ///< how often the stream was delivered again from an earlier start

    uint64_t end() const { return begin + bytes.size(); }
    /// Whether `copy`, which starts at `offset`, differs from the kept bytes where the two overlap.
    bool differs(uint64_t offset, Bytes copy) const;
    void erase_before(uint64_t offset);
};

/// Owns the `Retained` of all streams, within a memory limit.
class Retention {
  public:
    /// How likely a stream's retained bytes are to be needed. The lowest class is evicted first.
    enum Need : uint8_t {
        spare,      ///< they are acknowledged, or the chain is passive
        unanswered, ///< their receiver has not been seen
        in_flight   ///< their receiver may still need a retransmission
    };

    /// Of the `limit` for all streams, `spare` bytes may take no more than `spare_limit`.
    Retention(uint32_t flow_capacity, uint64_t limit, uint64_t spare_limit)
        : _by_name(flow_capacity * 2), _limit(limit), _spare_limit(spare_limit) {}

    /// Null if nothing is kept.
    Retained *find(StreamName name) const { return _by_name[name]; }
    Retained &find_or_add(StreamName name);
    /// Keeps a chunk that is being delivered. After a gap, it replaces the earlier bytes.
    void append(StreamName name, const Chunk &chunk);
    /// Accounts for the changes to a stream, and evicts the least recently used if need be.
    void update(StreamName name, Need need);
    void erase(StreamName name);

    uint64_t memory() const;
    /// Whether the room that is left should go only to bytes that a receiver may still need.
    bool is_tight() const { return memory() > _limit / 2; }
    /// Evicts streams until `limit` is met. Within a class, streams that hold less than half of the
    /// average are spared.
    void shrink_to(uint64_t limit);

  private:
    struct Entry : Retained {
        StreamName name = 0;
        Need need = spare;
        uint64_t charged = 0;
        std::list<Entry>::iterator place;
    };
    struct Queue {
        std::list<Entry> oldest_first;
        uint64_t memory = 0;
    };

    std::array<Queue, 3> _queues; ///< by `Need`
    PerFlow<Entry *> _by_name;
    uint64_t _limit;
    uint64_t _spare_limit;
};

} // namespace weir::engine
