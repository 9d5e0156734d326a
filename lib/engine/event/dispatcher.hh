// Runs the event trees of a flow. dispatcher.cc delivers events, subscriptions.cc moves a flow to
// another forest when its subscriptions change, succession.cc moves all flows to a new plan, and
// control.cc has the other `Control` calls.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "engine/event/forests.hh"
#include "engine/event/labels.hh"
#include "engine/event/repeated_alerts.hh"
#include "engine/flow/alarms.hh"
#include "engine/flow/flow_ids.hh"
#include "engine/flow/packet_context.hh"
#include "base/prefetch.hh"
#include "engine/tcp/histories.hh"
#include "engine/tcp/reassembler.hh"
#include "engine/event/tx_queue.hh"

namespace weir::engine {

/// The parts of an engine that subscribers can reach.
struct Services {
    const Time &clock;
    Alarms &alarms;
    Reassembler &reassembler;
    Histories &histories;
    TxQueue &tx_queue;
    Counters &counters;
    const FlowIds &ids;
};

class Dispatcher final : private Control {
  public:
    Dispatcher(const Options &options, const Plan &plan, const Services &services);

    /// See `Engine::revise`. `trees` holds the new plan's subscribers, and is left with the unused.
    void change_plan(const Plan &plan, Trees &trees, const std::vector<Inheritance> &inheritance,
                     const std::vector<PacketContext> &flows);

    /// Gives a new flow the forest of the scopes that accept it.
    void attach_subscribers(FlowRecord &flow, Slot slot, const Packet &first);
    /// Lets the subscribers of a flow that has ended free their state.
    void detach_subscribers(const PacketContext &context);
    /// Tells the subscribers that read a flow's streams that these begin again.
    void restart_streams(const PacketContext &context);
    void ignore(FlowRecord &flow, Slot slot);
    void flush();
    /// Calls `Subscriber::on_tick`.
    void tick(Time stamp, bool is_last);
    /// Prefetches the subscribers' `hot_state` entries for a flow, ahead of its packet.
    void prefetch(Slot slot) const {
        for (const auto &[array, subscriber] : _hot_states) {
            const char *entry = static_cast<const char *>(array.first) + slot * array.entry_size;
            prefetch_line(entry);
            prefetch_line(entry + array.entry_size - 1);
        }
    }
    bool has_hot_states() const { return !_hot_states.empty(); }
    void expect_data(Slot slot, Direction direction) const {
        for (const auto &[array, subscriber] : _hot_states)
            subscriber->expect_data(slot, direction);
    }

    const Needs &needs(const FlowRecord &flow) const { return _forests.needs(flow.forest); }

    /// Raises a built-in event. `describe(Event &)` adds its details, if anyone wants it.
    template <typename Describe>
    void emit(PacketContext &context, EventKind kind, Hook hook, Describe &&describe) {
        if (!needs(context.flow).events.meets({kind, hook}))
            return;
        Event event = event_of(context, kind, hook);
        describe(event);
        if (context.flow.ignored_sides == 0 || !is_of_ignored_side(event, context.flow))
            run(event, &context, context.flow.forest);
    }
    void emit(PacketContext &context, EventKind kind, Hook hook) {
        // Tested here too, since the compiler leaves the rest out of line.
        if (needs(context.flow).events.meets({kind, hook}))
            emit(context, kind, hook, [](Event &) {});
    }
    /// What comes first on the sender's hook: `packet`, `start`, and what was put off.
    void emit_arrival(PacketContext &context, bool is_first) {
        emit(context, EventKind::packet, Hook::sender);
        if (is_first)
            emit(context, EventKind::start, Hook::sender);
        if (!_postponed.empty())
            emit_postponed(context);
    }

    /// An event of a generated layer or, with an anomaly, its `error`.
    struct Notice {
        const Detail *detail;
        Hook hook;
        Anomaly anomaly;
    };
    void emit(PacketContext &context, const Notice &notice);
    /// Keeps a notice until the packet's flow is known.
    void postpone(const Notice &notice) { _postponed.push_back(notice); }
    void emit_postponed(PacketContext &context);
    /// Raises the postponed notices of a packet that belongs to no flow. Returns whether to drop
    /// it.
    bool emit_postponed(const Packet &packet) { return !_postponed.empty() && emit_strays(packet); }

    /// Counts an anomaly and raises `error`.
    void emit_error(PacketContext &context, Anomaly anomaly, Direction direction,
                    const Chunk &chunk = {});
    /// Rings a scope's timer or a subscriber's, while the clock is on its way to `now`.
    void emit_timer(PacketContext &context, NodeId node, Time now);
    void label(FlowRecord &flow, Slot slot, std::string_view app_proto);
    std::string_view label_of(const FlowRecord &flow, Slot slot) const {
        return flow.labelled ? _labels.of(slot) : std::string_view();
    }
    std::string_view former_label_of(const FlowRecord &flow, Slot slot) const {
        return flow.labelled ? _labels.former(slot) : std::string_view();
    }
    /// Gives a flow the names that an earlier engine has for it, if that has any.
    void label_as(FlowRecord &flow, Slot slot, std::string_view present, std::string_view former);
    /// `context` is null outside any flow. Returns whether to drop the packet.
    bool emit_late(PacketContext *context, const LateEvent &late);

    /// Events outside any flow go to every scope. `emit_orphan` returns whether to drop the packet.
    /// The `error` of a malformed packet follows its `orphan`, so that logs know the verdict.
    bool emit_orphan(const Packet &packet);
    /// An `error` for a packet that is known to be dropped.
    void emit_dropped(Anomaly reason, Time time, const Packet *packet);
    void emit_stray_error(Anomaly anomaly, Time time, const Packet *packet);

  private:
    struct Raised {
        const Listeners *children;
        Event event;
    };

    struct TestedScope {
        NodeId node;
        Scope scope;
    };

    /// Every field is given, since GCC would clear a partial one with a slow string instruction.
    static Event event_of(const PacketContext &context, EventKind kind, Hook hook) {
        return {kind,
                hook,
                context.direction,
                false,
                Anomaly::none,
                EndReason::shutdown,
                false,
                context.slot,
                own_stream,
                context.time,
                &context.flow,
                context.packet,
                {{nullptr, 0}, 0, 0},
                nullptr,
                0,
                nullptr};
    }
    static bool is_of_ignored_side(const Event &event, const FlowRecord &flow);

    /// Runs the trees under one built-in event.
    void run(const Event &event, PacketContext *context, ForestId forest) {
        enter(event, context, forest);
        call(_forest->listeners(event.kind, event.hook), event);
        if (_must_follow_up)
            follow_up();
    }
    void enter(const Event &event, PacketContext *context, ForestId forest) {
        _cause = &event;
        _context = context;
        _forest = &_forests[forest];
    }
    void call(const Listeners &listeners, const Event &event) {
        listeners.for_each(event,
                           [this, &event](const Listener &listener) { call(listener, event); });
    }
    void call(const Listener &listener, const Event &event) {
        _caller = listener.node;
        listener.subscriber->handle(event, *this);
    }
    void follow_up();
    bool emit_strays(const Packet &packet);
    void count(Anomaly anomaly) { ++_parts.counters.anomalies[static_cast<size_t>(anomaly)]; }

    class Succession;
    void index(const Plan &plan);

    std::optional<ForestId> join_scopes();
    Subscriber &subscriber(NodeId node) const { return *_forests.trees()[node].subscriber; }
    void apply_changes(FlowRecord &flow, Slot slot);
    void move(FlowRecord &flow, Slot slot, ForestId to);
    Time catch_up_delay(Time span, Time rings) const;
    void start_timer(Slot slot, NodeId node, Time span);

    void raise(const Event &event) override { raise_on(0, event); }
    void raise_on(uint32_t branch, const Event &event) override;
    bool wanted(uint32_t branch) const override;
    void raise_stream(uint32_t branch, const Event &event) override;
    bool stream_wanted(uint32_t branch) const override;
    void enqueue(const Listeners &children, const Event &event, bool streamed);
    Arena &arena() override;
    void report(Anomaly anomaly) override;
    void report_uninspected(Anomaly anomaly) override;
    NodeId self() const override { return _caller; }
    void subscribe(NodeId node) override { change(node, true); }
    void unsubscribe(NodeId node) override { change(node, false); }
    void change(NodeId node, bool on);
    bool act_for(NodeId node) override;
    Subscriber *peer(NodeId node) const override;
    void set_timer(Time span) override;
    void cancel_timer() override;

    void drop_packet() override;
    void block_flow() override;
    void reset_flow() override;
    void end_flow() override;
    void ignore_flow() override;
    void ignore_side(Direction direction) override;
    void paint_flow(uint8_t color) override;
    void mark_alerted() override;
    void mark_action(FlowAction action) override;
    bool dropping() const override;
    Chunk peek(Direction direction, uint64_t offset) const override;
    StreamOptions stream_options(Direction direction) const override;
    void set_stream_options(Direction direction, const StreamOptions &options) override;
    bool edit(Anchor anchor, size_t offset, Bytes bytes) override;
    void send(const Frame &frame) override;
    void send_segment(const Outgoing &segment) override;
    uint64_t flow_id() const override { return _context ? _parts.ids[_context->slot] : 0; }
    std::string_view app_proto() const override;
    std::string_view former_app_proto() const override;
    void set_app_proto(std::string_view name) override;
    bool in_tracked_flow() const { return _context && _context->flow.tracked; }
    bool has_streams() const { return _context && _context->flow.has_streams(); }
    bool may_drop() const { return _cause->hook == Hook::sender && _cause->packet; }

    Services _parts;
    bool _is_inline;
    uint64_t _forest_memory;
    Forests _forests;
    ForestId _every_scope = Forests::initial;
    std::vector<TestedScope> _tested_scopes;

    std::vector<Notice> _postponed;
    std::vector<NodeId> _stateful_nodes; ///< the subscriptions with `keeps_state`
    std::vector<std::pair<SlotArray, const Subscriber *>> _hot_states;
    Labels _labels;
    RepeatedAlerts _repeated_alerts;
    Time _horizon = 0; ///< the time that the clock was advancing to when a timer last fired
    /// For each timer, how often its subscriber has set it again while `_horizon` was still far
    /// off.
    std::map<Alarms::Alarm, Time> _series;

    // The tree that is running.
    const Event *_cause = nullptr;
    PacketContext *_context = nullptr; ///< null outside any flow
    const Forest *_forest = nullptr;
    NodeId _caller = Plan::none;
    bool _drop_orphan = false;
    bool _must_follow_up = false;
    bool _ignore_asked = false;
    unsigned _error_depth = 0; ///< 1 while it raises an error that another error has caused
    std::vector<Raised> _raised;
    Arena _arena; ///< for what the events in `_raised` point to
    std::vector<Forests::Change> _changes;
    std::vector<Anomaly> _reported;
};

} // namespace weir::engine
