// A filter that raises an event now and then for each flow that is still going on.
#pragma once

#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::output {

/// It subscribes to `start`.
class LongFlows final : public Subscriber {
  public:
    LongFlows(Time period, uint32_t flow_capacity) : _period(period), _reported(flow_capacity) {}

    void handle(const Event &event, Control &control) override {
        control.set_timer(_period);
        if (event.kind != EventKind::timer)
            return;
        const Flow &flow = *event.flow;
        const uint64_t packets = flow.packets[to_server] + flow.packets[to_client];
        if (packets != _reported[event.slot] && goes_on(flow, event.time)) {
            _reported[event.slot] = packets;
            control.raise(event);
        }
    }
    void forget(uint32_t slot) override { _reported[slot] = 0; }

  private:
    /// A flow that is only waiting for its timeout will soon have its last record.
    bool goes_on(const Flow &flow, Time now) const {
        if (flow.tracked && flow.phase != Phase::fresh)
            return flow.phase == Phase::established;
        return now - flow.last_time <= _period / 2;
    }

    Time _period;
    PerFlow<uint64_t> _reported; ///< each flow's packet count when its last event was raised
};

} // namespace weir::output
