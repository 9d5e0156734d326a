// A filter that raises an event for each match of a pattern set in a TCP stream.
#pragma once

#include <memory>

#include "match/stream_scanner.hh"
#include "weir/subscriber.hh"

namespace weir {

class StreamMatcher final : public Subscriber {
  public:
    /// It needs `close` besides `data`.
    static constexpr EventSet also_needs{EventKind::close};

    /// `memory` caps the state of all streams together. Throws if scratch space is refused.
    StreamMatcher(std::shared_ptr<const PatternSet> patterns, uint32_t flow_capacity,
                  uint64_t memory, MatchCounters &counters);

    /// Puts another set in force. A stream in mid-scan goes on unbroken for the patterns that
    /// stay, and starts at its next byte for the new ones. State from the set before last is given
    /// up. After a throw, nothing has changed.
    void replace(std::shared_ptr<const PatternSet> patterns,
                 std::shared_ptr<const Succession> succession);

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;

  private:
    std::unique_ptr<StreamScanner> scanner_for(std::shared_ptr<const PatternSet> patterns);
    void scan_with_both(const Event &event, Control &control);
    void drop_previous_if_idle();
    void raise_matches(const Event &cause, Control &control);

    uint32_t _flow_capacity;
    uint64_t _memory;
    MatchCounters &_counters;
    Matches _found;
    std::unique_ptr<StreamScanner> _current;
    std::unique_ptr<StreamScanner> _previous; ///< while streams that it began are open
    std::shared_ptr<const Succession> _succession;
};

} // namespace weir
