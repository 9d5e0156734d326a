// Decides when a flow has timed out, and which one to evict from a full table.
//
// A packet writes only its time. The flow stays where it was filed, and is refiled if it is not due
// when that tick comes. Idle time is measured on the engine's clock, which never runs backwards, so
// a capture whose timestamps step back does not end its flows at every packet.
#pragma once

#include <array>
#include <vector>

#include "flow/timer_wheel.hh"

namespace weir {

class Expiry {
  public:
    Expiry(FlowTable &flows, const FlowOptions &options);

    /// A packet at or after this time starts a new flow.
    Time deadline(const Flow &flow) const {
        // Ending a blocked flow would let it back in, so it gets every benefit of the doubt.
        if (flow.blocked)
            return flow.last_time + idle_limit(flow, Phase::established);
        return std::min(flow.last_time + idle_limit(flow, flow.phase), flow.first_time + _active);
    }

    void touch(FlowRecord &flow) const { flow.touched = static_cast<uint32_t>(_now); }
    /// Files a new flow, after `touch`.
    void add(Slot slot);
    /// Call when a flow with streams has changed its phase.
    void hasten(Slot slot) {
        const FlowRecord &flow = _flows[slot];
        if (idle_limit(flow, flow.phase) < idle_limit(flow, static_cast<Phase>(flow.filed_phase)))
            refile(slot);
    }
    void remove(Slot slot) { _wheels[_flows[slot].wheel].erase(slot); }
    void clear();

    /// When `advance` next has work.
    Time next_tick() const { return TimerWheel::time_of(_now + 1); }

    /// Moves the clock on, and removes and returns the flows that are now due.
    const std::vector<Slot> &advance(Time time);

    /// The flow that would be missed least. There must be one.
    Slot victim();

  private:
    /// Each has its own wheel, and eviction empties them in this order.
    enum Worth : uint8_t { expendable, conversation, blocked };

    static Worth worth_of(const Flow &flow);
    Time idle_limit(const Flow &flow, Phase phase) const {
        return _idle[flow.tracked][static_cast<size_t>(phase)];
    }
    void refile(Slot slot);
    Tick due(const FlowRecord &flow) const;
    Tick filing_tick(const FlowRecord &flow) const;

    FlowTable &_flows;
    std::array<TimerWheel, 3> _wheels;
    std::array<std::array<Time, 3>, 2> _idle; ///< by `tracked` and phase
    Time _active;
    Tick _now = 0;
    std::vector<Slot> _due;
};

} // namespace weir
