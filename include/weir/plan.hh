// Who subscribes to what. An engine is built from a plan.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "weir/options.hh"
#include "weir/subscriber.hh"

namespace weir::engine {

/// A source of built-in events for some of the flows.
struct Scope {
    /// Asked once per flow, with its first packet. Empty accepts every flow.
    std::function<bool(const Flow &, const Packet &)> accepts;
    /// The period of each flow's `timer` event; 0 for none.
    Time timer = 0;
};

/// A cheap test that an event must pass before a subscriber is called. Siblings that follow each
/// other and have the same `key` share one lookup, however many they are.
struct Guard {
    uint64_t (*key)(const Event &) = nullptr; ///< null passes every event
    uint64_t low = 0;
    uint64_t high = 0; ///< inclusive
};

struct Subscription {
    static constexpr uint32_t every_branch = UINT32_MAX;
    static constexpr NodeId no_provider = UINT32_MAX;

    /// What it gets from the filter above it.
    enum Input : uint8_t {
        raised_events = 1,
        nested_streams = 2,
        /// For a filter that only passes its input on. It gets whichever kinds of input the
        /// subscribers below it take.
        either = raised_events | nested_streams
    };

    /// Called once for each engine.
    std::function<std::unique_ptr<Subscriber>(const Options &)> make;
    /// The built-in events that it names. Under a filter it gets the filter's events instead.
    EventSet events;
    /// Further built-in events of its scope that it needs to do its job.
    EventSet also;
    /// A filter runs only for flows where something below it is subscribed.
    bool is_filter = false;
    /// Runs after its siblings, and so sees their verdicts.
    bool runs_last = false;
    /// Under a filter that raises several events: the one that it names.
    uint32_t branch = every_branch;
    /// If false, a flow gets it only through `Control::subscribe`.
    bool subscribed = true;
    /// `Subscriber::forget` waits for the flow's end, so that `describe` outlasts the subscription.
    bool keeps_state = false;
    /// It keeps nothing for a flow, so `Subscriber::forget` need not be called.
    bool stateless = false;
    /// A filter that has effects of its own, and so runs even with nothing below it.
    bool acts = false;
    /// It reads whole streams, so what it finds depends on their earlier bytes. The engine keeps its
    /// connections through pauses and floods, and reports `flow_evicted` when it cannot.
    bool inspects = false;
    /// It can do without the `packet` event of a TCP segment that simply continues an established
    /// connection, so its flows may take the predicted path.
    bool skips_plain_segments = false;
    /// It calls `send_segment` or `reset_flow`, so its flows remember their link headers.
    bool sends = false;
    /// How many delivered bytes of each stream the subscriber may `peek` back at. The bytes are
    /// kept only for the flows that it is subscribed to.
    uint64_t history = 0;
    /// The guard does not apply to the events in `also`, or to the subscriber's own timer.
    Guard guard = {};
    Input input = raised_events;
    /// A filter that does work which several subscribers share, such as parsing. It must be in the
    /// plan already. It runs for each flow that has one of its clients, gets the named event in
    /// their place, and calls them itself.
    NodeId provider = no_provider;
    /// It and all below it stay subscribed to an ignored flow, so that it can report at the flow's
    /// `end` what it had begun. It must have a `provider`, and only `end` in `also`.
    bool outlasts_ignore = false;
    /// For a provider: whether the subscriber of `old` can stay through a change of plan. See
    /// `Subscriber::stand_in_for`.
    bool (*can_stay)(const Subscription &old, const Subscription &successor) = nullptr;
};

/// Trees with scopes at the roots, filters inside and actions at the leaves. Siblings run in the
/// order in which they were added.
class Plan {
  public:
    using NodeId = weir::NodeId;
    static constexpr NodeId none = UINT32_MAX;

    struct Node {
        NodeId parent; ///< `none` for a scope
        Scope scope;
        Subscription subscription;
    };

    NodeId add(Scope scope);
    /// `parent` is a scope or a filter; anything else throws `std::invalid_argument`.
    NodeId add(NodeId parent, Subscription subscription);
    /// Calls `handler` for these events of every flow.
    void on(EventSet events, std::function<void(const Event &, Control &)> handler);

    /// Adds to the `also` of a subscription.
    void also_needs(NodeId node, EventSet events) { _nodes.at(node).subscription.also |= events; }

    const std::vector<Node> &nodes() const { return _nodes; }

  private:
    std::vector<Node> _nodes;
};

/// What a node of a new plan inherits from the plan that it replaces.
struct Inheritance {
    /// The old node whose place it takes. Flows that had switched that one on or off stay so.
    NodeId predecessor = Plan::none;
    /// The old subscriber stays, with all that it knows of open flows. For a scope, those flows stay
    /// in it or out of it. Otherwise they are tested by their addresses, ports and protocol.
    bool keeps_state = false;
};

} // namespace weir::engine
