// Runs the event trees of a flow, and carries out what subscribers ask for.
#pragma once

#include <memory>
#include <vector>

#include "event/forests.hh"
#include "flow/flow_record.hh"

namespace weir {

/// The engine's work on one flow, for a packet or because time has passed.
struct Visit {
    FlowRecord &flow;
    Slot slot;
    Time time;
    const Packet *packet = nullptr;
    Direction direction = to_server;
    bool drop = false; ///< the verdict on `packet`
    bool ending = false;
};

class Dispatcher final : private Control {
  public:
    Dispatcher(const Options &options, const Plan &plan, Counters &counters);

    /// Gives a new flow the forest of the scopes that accept it.
    void admit(FlowRecord &flow, const Packet &first);
    /// Lets the subscribers of a flow that has ended free their state.
    void dismiss(const Visit &visit);
    void ignore(FlowRecord &flow, Slot slot);
    void flush();

    bool wants(const FlowRecord &flow, EventSet events) const {
        return _forests.wanted(flow.forest).meets(events);
    }
    const std::vector<NodeId> &timed_scopes(const FlowRecord &flow) const {
        return _forests[flow.forest].timed_scopes;
    }
    Time timer_period(NodeId scope) const { return _timer_periods[scope]; }

    /// Raises a built-in event. `describe(Event &)` adds its details, if anyone wants it.
    template <typename Describe>
    void emit(Visit &visit, EventKind kind, Hook hook, Describe &&describe) {
        if (!wants(visit.flow, {kind, hook}))
            return;
        Event event = event_of(visit, kind, hook);
        describe(event);
        run(event, &visit, Plan::none);
    }
    void emit(Visit &visit, EventKind kind, Hook hook) {
        emit(visit, kind, hook, [](Event &) {});
    }
    /// Counts an anomaly and raises `error`.
    void emit_error(Visit &visit, Anomaly anomaly, Direction direction, const Chunk &chunk = {});
    /// Raises `timer` for one scope's subscribers. Returns whether it has any.
    bool emit_timer(Visit &visit, NodeId scope);

    /// Events outside any flow go to every scope. `emit_orphan` returns whether to drop the packet.
    bool emit_orphan(const Packet &packet);
    void emit_stray_error(Anomaly anomaly, Time time, const Packet *packet);

  private:
    struct Raised {
        NodeId filter;
        Event event;
    };

    /// Every field is given, since GCC would clear a partial one with a slow string instruction.
    static Event event_of(const Visit &visit, EventKind kind, Hook hook) {
        return {kind,
                hook,
                visit.direction,
                false,
                Anomaly::none,
                EndReason::shutdown,
                visit.slot,
                visit.time,
                &visit.flow,
                visit.packet,
                {{nullptr, 0}, 0, 0},
                nullptr,
                0,
                nullptr};
    }

    /// Runs the trees under one built-in event: those of `only_scope`, or all.
    void run(const Event &event, Visit *visit, NodeId only_scope);
    void call(NodeId node, const Event &event);
    void follow_up(const Forest &forest, const Event &cause);

    void raise(const Event &event) override;
    void report(Anomaly anomaly) override;
    void drop_packet() override;
    void block_flow() override;
    void ignore_flow() override;
    void paint_flow(uint8_t color) override;
    void mark_alerted() override;
    bool dropping() const override;

    struct TestedScope {
        NodeId node;
        Scope scope;
    };

    Forests _forests;
    ForestId _every_scope = Forests::initial;
    std::vector<TestedScope> _tested_scopes;
    std::vector<Time> _timer_periods;                      ///< by node
    std::vector<std::unique_ptr<Subscriber>> _subscribers; ///< by node; null for a scope
    Counters &_counters;

    // The tree that is running.
    Visit *_visit = nullptr; ///< null outside any flow
    NodeId _caller = Plan::none;
    bool _may_drop = false;
    bool _drop_orphan = false;
    bool _must_follow_up = false;
    bool _ignore_asked = false;
    std::vector<Raised> _raised;
    std::vector<Anomaly> _reported;
};

} // namespace weir
