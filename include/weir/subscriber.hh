// What the engine calls: a filter or an action.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "weir/control.hh"
#include "weir/event.hh"
#include "weir/fields.hh"
#include "weir/per_flow.hh"

namespace weir::engine {

struct Counters;

/// The state of an engine, at a moment that depends only on the timestamps that it has been given.
struct EngineStatus {
    Time clock;   ///< the engine's time, which never runs backwards
    Time stamp;   ///< the same moment, as the packets' timestamps have it
    bool is_last; ///< every flow has been ended
    const Counters &counters;
    const std::vector<Subscriber *> &subscribers;
};

/// Each engine has its own instance of every subscriber, and calls it from one thread.
class Subscriber {
  public:
    virtual ~Subscriber() = default;

    /// Must not throw.
    virtual void handle(const Event &event, Control &control) = 0;
    /// The flow in `slot` has ended or unsubscribed: free and zero what was kept for it.
    virtual void forget(uint32_t /*slot*/) {}
    /// The streams of the flow in `slot` are about to be delivered again from offset 0, because a
    /// midstream connection has received bytes that precede the first ones seen. It is called only
    /// for subscribers that read `data`, and for those below them.
    virtual void restart(uint32_t slot) { forget(slot); }
    /// Write out what is buffered. Called about once a second of a live run, and at its end.
    virtual void flush() {}
    /// Called about four times a second of the engine's time, and after `Engine::finish`.
    virtual void on_tick(const EngineStatus &) {}
    /// Gives its numbers for `stats` records, under names with dots, such as `detect.alert`.
    virtual void add_stats(Fields &) const {}
    /// Tells what it knows of the flow in `slot`, which may be one that it never saw.
    virtual void describe(uint32_t /*slot*/, Fields &) const {}
    /// Like `describe`, for an expression about one event. A filter that raises several events for
    /// one packet overrides it, to give the values that belong to this event.
    virtual void describe_event(const Event &event, Fields &fields) const {
        if (event.flow)
            describe(event.slot, fields);
    }
    /// Introduces a subscriber that has this one as its `Subscription::provider`.
    virtual void add_client(NodeId, Subscriber &) {}
    /// It stays through a change of plan, in place of the `successor` that the new plan has made,
    /// and takes that one's limits. A provider also forgets its clients, to get those of the new plan.
    virtual void stand_in_for(const Subscriber & /*successor*/) {}
    /// The `PerFlow` that it reads at most packets, if any. The engine asks once, and then fetches
    /// a flow's entry into the cache ahead of each packet.
    virtual SlotArray hot_state() const { return {}; }
    /// Tells a subscriber that has a `hot_state` that a payload, or the stream's end, is likely to
    /// come next in this flow and direction. The flow's entry is in the cache by then, so the
    /// subscriber may prefetch what the entry points to.
    virtual void expect_data(uint32_t /*slot*/, Direction) const {}
};

/// A subscriber that only calls `handler(event, control)`.
template <typename Handler>
std::unique_ptr<Subscriber> subscriber_of(Handler handler) {
    struct Callback final : Subscriber {
        explicit Callback(Handler callable) : call(std::move(callable)) {}
        void handle(const Event &event, Control &control) override { call(event, control); }
        Handler call;
    };
    return std::make_unique<Callback>(std::move(handler));
}

} // namespace weir::engine
