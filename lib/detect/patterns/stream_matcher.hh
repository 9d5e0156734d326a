// A filter that raises an event for each match of a pattern set in a stream or a datagram.
#pragma once

#include <memory>

#include "engine/event/evidence.hh"
#include "detect/patterns/retired_sets.hh"
#include "detect/patterns/stream_scanner.hh"
#include "weir/subscriber.hh"

namespace weir::detect {

struct MatchCounters {
    uint64_t matches = 0;
    uint64_t bytes = 0;     ///< scanned
    uint64_t evictions = 0; ///< streams whose scan state was evicted
    uint64_t limited = 0;   ///< chunks with more than `Matches::max_per_chunk`
};

class StreamMatcher final : public Subscriber {
  public:
    /// The events that it needs besides `data`.
    static constexpr EventSet also_needs = EventSet(EventKind::close) | EventKind::datagram;
    /// Inline it also needs this, to read the datagrams around tunnelled packets.
    static constexpr EventSet inline_needs{EventKind::packet, Hook::receiver};
    /// The default limit on the state of all streams, as a percentage of the process's cap.
    static constexpr unsigned memory_percent = 25;
    /// Inline, the patterns that a reload adds are also shown this many of a stream's earlier bytes.
    static constexpr size_t tail_size = 256;

    /// `memory` caps the state of all streams together. Throws if Hyperscan gets no memory.
    StreamMatcher(std::shared_ptr<const PatternSet> patterns, const Options &options,
                  uint64_t memory, MatchCounters &counters);

    /// Puts another set in force. A stream in mid-scan goes on unbroken for the patterns that stay.
    /// If Hyperscan gets no memory, it throws and nothing has changed.
    void replace(std::shared_ptr<const PatternSet> patterns, const PatternMapping &mapping);

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    void stand_in_for(const Subscriber &successor) override {
        _memory = dynamic_cast<const StreamMatcher &>(successor)._memory;
    }
    SlotArray hot_state() const override { return _current->handles(); }
    void expect_data(uint32_t slot, Direction direction) const override;

  private:
    void scan_datagram(const Event &event, Control &control);
    void scan_tunnels(const Event &event, Control &control);
    void scan_stream(const Event &event, Control &control);
    Scan *start_scan(const Event &event, Control &control);
    void replay_tail(Scan &scan);
    void note_chunk(StreamProgress &progress, const Event &event) const;
    void make_room();
    void evict(StreamIndex stream);
    bool take_eviction_mark(StreamIndex stream);
    void close_scans(StreamIndex stream);
    void raise_matches(const Event &cause, uint64_t forwarded, Control &control);

    uint32_t _flow_capacity;
    bool _is_inline;
    uint64_t _memory;
    MatchCounters &_counters;
    Matches _found;
    std::unique_ptr<StreamScanner> _current;
    RetiredSets _retired;
    /// By `StreamIndex`: the stream lost its state, and its flow has not yet been told.
    PerFlow<bool> _evicted;
    size_t _eviction_marks = 0;
};

} // namespace weir::detect
