// Exact one-shot timers, for the few flows that need one.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "engine/flow/flow_table.hh"

namespace weir::engine {

class Alarms {
  public:
    /// What an alarm is for. A flow has at most one alarm for each purpose.
    struct Purpose {
        enum Kind : uint8_t { hole, timer, end } kind;
        uint32_t index; ///< the stream's direction, or the timer's node

        bool operator<(const Purpose &other) const {
            return std::tie(kind, index) < std::tie(other.kind, other.index);
        }
    };
    struct Alarm {
        Slot slot;
        Purpose purpose;

        bool operator<(const Alarm &other) const {
            return std::tie(slot, purpose) < std::tie(other.slot, other.purpose);
        }
    };

    explicit Alarms(FlowTable &flows) : _flows(flows) {}

    void set(Alarm alarm, Time time);
    /// Cancels each of a flow's alarms for which `test(Purpose)` holds.
    template <typename Test>
    void cancel_if(Slot slot, Test &&test) {
        auto entry = _by_flow.lower_bound({slot, {}});
        while (entry != _by_flow.end() && entry->first.slot == slot) {
            if (test(entry->first.purpose)) {
                _queue.erase(entry->second);
                entry = _by_flow.erase(entry);
            } else {
                ++entry;
            }
        }
        find_next();
    }

    /// Removes all timers, and returns them in the order in which they would have rung.
    std::vector<std::pair<Time, Alarm>> take_timers();

    /// During an unconfirmed jump, a packet's timestamp is ahead of the clock by `lead`. Alarms
    /// that are set for that packet are delayed by as much, so that they do not fire as soon as the
    /// clock follows the jump.
    void set_lead(Time lead) { _lead = lead; }
    /// Call when the jump is confirmed. The delayed alarms keep their times.
    void keep_leads() { _postponed.clear(); }
    /// Call when the jump is refuted. The delayed alarms go back to their original times.
    void withdraw_leads();

    const FlowRecord &flow_of(Alarm alarm) const { return _flows[alarm.slot]; }
    Time next() const { return _next; }
    /// Removes the earliest alarm. Equal times come in the order in which they were set.
    Alarm pop();

  private:
    using Queue = std::multimap<Time, Alarm>;
    struct Postponed {
        Alarm alarm;
        Time time;
        Time lead;
    };

    void find_next() { _next = _queue.empty() ? never : _queue.begin()->first; }

    FlowTable &_flows;
    Queue _queue;
    std::map<Alarm, Queue::iterator> _by_flow;
    Time _next = never;
    Time _lead = 0;
    std::vector<Postponed> _postponed;
};

} // namespace weir::engine
