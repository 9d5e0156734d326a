// A filter that names the application protocol of each flow.
#pragma once

#include "base/per_flow_pool.hh"
#include "proto/ndpi/conversation.hh"
#include "proto/ndpi/dissector.hh"
#include "weir/options.hh"
#include "weir/subscriber.hh"

namespace weir::proto {

struct AppCounters {
    uint64_t detected = 0;  ///< flows
    uint64_t unknown = 0;   ///< flows whose payload matched no protocol
    uint64_t evictions = 0; ///< flows given up at the memory cap
};

class AppDetector final : public Subscriber {
  public:
    /// The events that it needs besides `data`.
    static constexpr EventSet also_needs =
        EventSet(EventKind::packet, Hook::receiver) | EventKind::close | EventKind::end;

    /// `memory` caps the state of all undecided flows. Throws if nDPI cannot be loaded.
    AppDetector(uint32_t flow_capacity, uint64_t memory, AppCounters &counters)
        : _results(flow_capacity), _detections(flow_capacity, memory, counters.evictions),
          _counters(counters) {}

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    void describe(uint32_t slot, Fields &fields) const override;

  private:
    struct Result {
        uint16_t service;
        bool final;
        bool evicted; ///< its state was evicted, and that has not been reported yet
    };
    struct Detection {
        Conversation conversation;
        Dissector::Session session;

        size_t footprint() const { return conversation.memory() + session.memory(); }
    };

    void read(const Event &event, Detection &detection);
    void conclude(const Event &event, Application application, Control &control);

    Dissector _dissector;
    PerFlow<Result> _results;
    PerFlowPool<Detection> _detections;
    AppCounters &_counters;
};

} // namespace weir::proto
