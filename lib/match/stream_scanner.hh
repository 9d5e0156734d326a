// Hyperscan's state for one pattern set and all streams of an engine, under a memory cap.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "match/pattern_set.hh"
#include "weir/control.hh"
#include "weir/per_flow.hh"

struct hs_scratch;
struct hs_stream;

namespace weir {

struct MatchCounters {
    uint64_t matches = 0;
    uint64_t bytes = 0;     ///< scanned
    uint64_t evictions = 0; ///< streams whose state was taken for another stream
    uint64_t limited = 0;   ///< chunks with more than `Matches::max_per_chunk`
};

struct Matches {
    static constexpr size_t max_per_chunk = 1 << 18;

    struct Match {
        uint64_t end;
        uint32_t number; ///< in its `PatternSet`
    };
    std::vector<Match> list;
    bool overflowed = false;
};

class StreamScanner {
  public:
    /// Throws if scratch space is refused.
    StreamScanner(std::shared_ptr<const PatternSet> patterns, uint32_t flow_capacity,
                  uint64_t memory, MatchCounters &counters, Matches &found);
    StreamScanner(const StreamScanner &) = delete;
    StreamScanner &operator=(const StreamScanner &) = delete;
    ~StreamScanner();

    /// Takes a `data` or `close` event, and appends to `found`.
    void scan(const Event &event, Control &control);
    /// Whether the event goes on from where this has scanned its stream to.
    bool continues(const Event &event) const {
        return _handles[event.slot][event.direction] != 0 && event.chunk.gap == 0;
    }
    void forget(uint32_t slot, Direction direction);

    bool is_idle() const { return _free.size() == _scans.size(); }
    const PatternSet &patterns() const { return *_patterns; }

  private:
    /// Hyperscan's state for one unbroken run of a stream's bytes.
    struct Scan {
        hs_stream *state = nullptr;
        uint64_t base = 0;         ///< the stream offset at which the run began
        uint32_t *owner = nullptr; ///< the handle that leads here, unless it is free
        bool recent = false;       ///< used since the eviction hand last passed
    };

    bool open(uint32_t &handle, uint64_t base, Control &control);
    void evict();
    void release(uint32_t &handle, bool at_true_end);
    static int on_match(unsigned number, unsigned long long, unsigned long long end, unsigned,
                        void *self);

    std::shared_ptr<const PatternSet> _patterns;
    hs_scratch *_scratch = nullptr;
    /// For each direction, an index into `_scans` plus one.
    PerFlow<std::array<uint32_t, 2>> _handles;
    std::vector<Scan> _scans;
    std::vector<uint32_t> _free;
    size_t _max_scans;
    size_t _hand = 0;

    uint64_t _base = 0; ///< of the run that is being scanned
    MatchCounters &_counters;
    Matches &_found;
};

} // namespace weir
