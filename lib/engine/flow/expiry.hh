// Decides when a flow has timed out, and which one to evict from a full table.
//
// A packet only updates its flow's time. The flow stays at its tick in the timer wheel, and is
// rescheduled if it is not yet due when that tick comes. Idle time is measured on the engine's
// clock, which never runs backwards, so a capture whose timestamps step back does not end its flows
// at every packet.
//
// A connection that is being inspected or is blocked outlives its timeout, since a sender could
// otherwise wait for the engine to forget it. It is then *dormant*: it waits in a queue, where it
// costs no time, and is the first to be evicted.
#pragma once

#include <array>
#include <vector>

#include "engine/flow/timer_wheel.hh"

namespace weir::engine {

/// Whether either stream of a flow has had bytes.
bool has_stream_bytes(const Flow &flow);
/// Whether forgetting this connection would lift a block, or let later bytes be read out of context.
bool must_be_kept(const FlowRecord &flow);

class Expiry {
  public:
    Expiry(FlowTable &flows, const FlowOptions &options);

    /// Returns whether any has changed. If so, call `refile` for each flow.
    bool set_timeouts(const FlowOptions &options);
    void refile(Slot slot);

    /// When the flow times out, or else becomes dormant.
    Time deadline(const FlowRecord &flow) const {
        const Phase phase = flow.blocked ? Phase::established : flow.phase;
        return std::min(flow.last_time + idle_limit(flow, phase), active_deadline(flow));
    }
    /// A packet at or after this time starts a new flow.
    Time final_deadline(const FlowRecord &flow) const;

    void touch(FlowRecord &flow) const { flow.touched = static_cast<uint32_t>(_now); }
    /// Files a new flow, after `touch`.
    void add(Slot slot);
    /// Call when a flow with streams has changed its phase.
    void reschedule(Slot slot) {
        const FlowRecord &flow = _flows[slot];
        if (flow.wheel == dormant ||
            idle_limit(flow, flow.phase) < idle_limit(flow, static_cast<Phase>(flow.filed_phase)))
            refile(slot);
    }
    /// Call when a flow goes on after its `deadline`.
    void wake(Slot slot);
    void remove(Slot slot) { _wheels[_flows[slot].wheel].erase(slot); }
    void clear();

    /// When `advance` next has work.
    Time next_tick() const { return TimerWheel::time_of(_now + 1); }

    /// The timestamps that go with a time of the engine.
    struct Stamps {
        Time now;    ///< `never` if packets are on several timelines
        Time newest; ///< the highest that may be right
    };
    /// Moves the clock on, and removes and returns the flows that are now due. Without
    /// `has_room_for_holes`, one that has bytes behind a hole is due instead of becoming dormant.
    const std::vector<Slot> &advance(Time time, Stamps stamps, bool has_room_for_holes);

    /// The flow to evict: an idle one of the lowest `EvictionClass`. The table must not be empty.
    Slot victim();

  private:
    /// Each has its own wheel, and eviction empties them in this order.
    enum EvictionClass : uint8_t {
        dormant,
        expendable,  ///< closed, unanswered or half-open
        unconfirmed, ///< like `expendable`, but with bytes that are being inspected
        conversation,
        blocked
    };
    /// The dormant flows' wheel does not turn. Two of its lists serve as queues.
    enum Queue : Tick { with_deadline, without_deadline };

    static EvictionClass eviction_class_of(const FlowRecord &flow);
    Time idle_limit(const Flow &flow, Phase phase) const {
        return _idle[flow.tracked][static_cast<size_t>(phase)];
    }
    /// Ending a flow that is blocked, or is inspected inline, would let its next bytes in unread.
    Time active_deadline(const FlowRecord &flow) const {
        return flow.blocked || (flow.inspected && _is_inline) ? never : flow.first_time + _active;
    }
    Tick idle_ticks(const FlowRecord &flow) const {
        return static_cast<uint32_t>(_now - flow.touched);
    }
    Tick due(const FlowRecord &flow, Time deadline) const;
    Tick filing_tick(const FlowRecord &flow) const;
    bool is_over(const FlowRecord &flow) const { return due(flow, final_deadline(flow)) <= _now; }
    bool is_dormant(const FlowRecord &flow) const;
    void take_due_flows(Tick target);
    void correct_idle_time(FlowRecord &flow, Stamps stamps) const;
    Slot oldest_dormant(Queue last);

    FlowTable &_flows;
    std::array<TimerWheel, blocked + 1> _wheels;
    std::array<std::array<Time, 3>, 2> _idle{}; ///< by `tracked` and phase
    Time _active = never;
    Time _inspected = never;
    bool _is_inline;
    Tick _now = 0;
    std::vector<Slot> _due;
};

} // namespace weir::engine
