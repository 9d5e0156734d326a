// Decides what must be evicted so that the process stays within its memory cap.
//
// Decisions are based on the resident set, since only that includes the memory of subscribers and
// their libraries. Freed memory may stay resident, so more is evicted only if the process has grown
// since the last eviction.
#pragma once

#include "weir/memory_gauge.hh"
#include "weir/options.hh"

namespace weir::engine {

/// The parts of an engine that can shrink.
class Shrinkable {
  public:
    /// Bytes of history, fragments and data behind holes.
    virtual uint64_t buffered() const = 0;
    /// Frees about `bytes` of buffered data. Each kind of buffer keeps `reserve` bytes until all
    /// kinds have shrunk to that size.
    virtual void shed(uint64_t bytes, uint64_t reserve) = 0;
    /// Lifts the limits that `shed` has left behind.
    virtual void relax() = 0;
    virtual void evict(double share_of_flows) = 0;
    /// A frozen table stops growing once it has `least` slots, so each new flow evicts an old one.
    virtual void freeze_table(bool frozen, uint64_t least) = 0;

  protected:
    ~Shrinkable() = default;
};

class MemoryCap {
  public:
    /// Throws if the process leaves too little of the cap for traffic.
    MemoryCap(const Options &options, Shrinkable &engine);
    MemoryCap(const MemoryCap &) = delete;
    MemoryCap &operator=(const MemoryCap &) = delete;
    ~MemoryCap() { publish(0); }

    /// The most flows that this engine's share of the cap could hold.
    uint64_t most_flows() const;
    /// Call between batches, with the number of packets so far. It is cheap, since it reads the
    /// resident set only now and then.
    void check(uint64_t packets) {
        if (packets >= _next_packets || _engine.buffered() >= _next_buffered ||
            _gauge->reclaim_requests.load(std::memory_order_relaxed) != _reclaim_requests_seen)
            read_gauge(packets);
    }
    void read_gauge(uint64_t packets);

  private:
    uint64_t percent(uint64_t share) const { return _cap / 100 * share; }
    void publish(uint64_t buffered);
    uint64_t trimmed();
    uint64_t own_part(uint64_t excess) const;
    uint64_t reclaim(uint64_t resident);

    uint64_t _cap;
    uint32_t _threads;
    std::shared_ptr<MemoryGauge> _gauge;
    Shrinkable &_engine;
    uint64_t _published = 0;
    uint64_t _most_buffered = 0; ///< since the last trim
    uint64_t _after_reclaim = 0; ///< the resident set after the last `reclaim`
    uint64_t _next_packets = 0;
    uint64_t _next_buffered = 0;
    uint64_t _reclaim_requests_seen = 0;
};

} // namespace weir::engine
