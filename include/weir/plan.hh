// Who subscribes to what. An engine is built from a plan.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "weir/options.hh"
#include "weir/subscriber.hh"

namespace weir {

/// A source of built-in events for some of the flows.
struct Scope {
    /// Asked once per flow, with its first packet. Empty accepts every flow.
    std::function<bool(const Flow &, const Packet &)> accepts;
    /// The period of each flow's `timer` event; 0 for none.
    Time timer = 0;
};

struct Subscription {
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
};

/// Trees with scopes at the roots, filters inside and actions at the leaves. Siblings run in the
/// order in which they were added.
class Plan {
  public:
    using NodeId = uint32_t;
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

    const std::vector<Node> &nodes() const { return _nodes; }

  private:
    std::vector<Node> _nodes;
};

} // namespace weir
