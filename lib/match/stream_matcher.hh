// A filter that raises an event for each match of a pattern set in a TCP stream.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "match/pattern_set.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

struct hs_scratch;
struct hs_stream;

namespace weir {

struct MatchCounters {
    uint64_t matches = 0;
    uint64_t bytes = 0;     ///< scanned
    uint64_t evictions = 0; ///< streams whose state was taken for another stream
    uint64_t limited = 0;   ///< chunks with more than `max_matches_per_chunk`
};

class StreamMatcher final : public Subscriber {
  public:
    /// It needs `close` besides `data`.
    static constexpr EventSet also_needs{EventKind::close};
    static constexpr size_t max_matches_per_chunk = 1 << 18;

    /// `memory` caps the state of all streams together. Throws if scratch space is refused.
    StreamMatcher(std::shared_ptr<const PatternSet> patterns, uint32_t flow_capacity,
                  uint64_t memory, MatchCounters &counters);
    ~StreamMatcher() override;

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;

  private:
    /// Hyperscan's state for one unbroken run of a stream's bytes.
    struct Scan {
        hs_stream *state = nullptr;
        uint64_t base = 0;         ///< the stream offset at which the run began
        uint32_t *owner = nullptr; ///< the handle that leads here, unless it is free
        bool recent = false;       ///< used since the eviction hand last passed
    };
    struct Match {
        uint64_t end;
        uint32_t number;
    };

    void scan(const Event &event, Control &control);
    void close(const Event &event);
    bool open(uint32_t &handle, uint64_t base, Control &control);
    void evict();
    void release(uint32_t &handle, bool at_true_end);
    void raise_matches(const Event &cause, Control &control);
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
    std::vector<Match> _matches;
    bool _overflowed = false;
    MatchCounters &_counters;
};

} // namespace weir
