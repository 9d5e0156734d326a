// One set of subscriptions, laid out for dispatch. It never changes.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "engine/event/listeners.hh"

namespace weir::engine {

/// One engine's instances of a plan's nodes, with what follows from their places in it.
class Trees {
  public:
    struct Node : Subscription {
        NodeId parent;
        NodeId scope;
        EventSet root_events;                   ///< what the top of its tree names
        Time period;                            ///< of a scope's timer
        bool has_own_matches;                   ///< it `inspects` even in a passive chain
        bool starts_on;                         ///< for a new flow, before any scope is tested
        std::unique_ptr<Subscriber> subscriber; ///< null for a scope

        bool has_provider() const { return provider != no_provider; }
        bool is_scope() const { return parent == Plan::none; }
    };

    /// See `Engine::prepare` for `kept`.
    Trees(const Options &options, const Plan &plan, const std::vector<bool> &kept = {});

    /// Exchanges subscribers with `old`, wherever the inheritance keeps state.
    void inherit(Trees &old, const std::vector<Inheritance> &inheritance);
    /// Introduces each provider's clients to it. Call it once, when all subscribers are in place.
    void link_providers();

    size_t size() const { return _nodes.size(); }
    const Node &operator[](NodeId id) const { return _nodes[id]; }

    Listener listener(NodeId id) const { return {_nodes[id].subscriber.get(), id}; }

  private:
    std::vector<Node> _nodes;
};

/// Which nodes are switched on, and then one flag for "the flow is ignored".
using Members = std::vector<bool>;

/// What the packet path asks of a forest.
struct Needs {
    EventSet events;
    bool every_packet = false; ///< no packet may take the predicted path
    bool sends = false;
    bool inspects = false;
    uint64_t history = 0;
};

class Forest {
  public:
    Forest(const Trees &trees, const Members &members);

    const Listeners &listeners(EventKind kind, Hook hook) const {
        return _listeners[EventSet::index(kind, hook)];
    }
    /// Who gets one of a filter's events; null for nobody.
    const Listeners *children(NodeId filter, uint32_t branch) const;
    /// Who reads one of a filter's nested streams; null for nobody.
    const Listeners *readers(NodeId filter, uint32_t branch) const;
    /// Whether a subscriber can be called, or someone wants a scope's `timer` event.
    bool is_active(NodeId node) const { return _active[node]; }
    /// The active subscribers that must be told to forget a flow when it leaves them.
    const std::vector<NodeId> &stateful_subscribers() const { return _stateful_subscribers; }
    const std::vector<NodeId> &timed_scopes() const { return _timed_scopes; }
    const Needs &needs() const { return _needs; }
    size_t memory() const;

  private:
    using Lists = std::map<uint64_t, std::vector<Listeners::Guarded>>;
    /// The listeners of filters' branches, sorted by `key_of`.
    struct Branches {
        void assign(const Lists &sorted);
        const Listeners *find(uint64_t key) const;

        std::vector<uint64_t> keys;
        std::vector<Listeners> listeners;
    };

    static uint64_t key_of(NodeId filter, uint32_t branch) {
        return uint64_t{filter} << 32 | branch;
    }
    /// Returns the active subscribers, in the order in which they run.
    std::vector<NodeId> activate(const Trees &trees, const Members &members);
    void note_needs(const Trees &trees, NodeId id);
    void list_roots(const Trees &trees, const std::vector<NodeId> &in_turn);
    void list_children(const Trees &trees, const std::vector<NodeId> &in_turn);
    void list_readers(const Trees &trees, const std::vector<NodeId> &in_turn);

    std::array<Listeners, EventSet::size> _listeners;
    Branches _children;
    Branches _readers;
    std::vector<bool> _active;
    std::vector<NodeId> _stateful_subscribers;
    std::vector<NodeId> _timed_scopes;
    Needs _needs;
};

} // namespace weir::engine
