// Immutable, interned sets of subscriptions. A flow holds only the number of its forest.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

#include "weir/plan.hh"

namespace weir {

using ForestId = uint32_t;

struct Forest {
    /// Who gets each built-in event, by `EventSet::index`, in the order in which they run.
    std::array<std::vector<NodeId>, EventSet::size> listeners;
    /// Who gets each filter's events.
    std::unordered_map<NodeId, std::vector<NodeId>> children;
    /// Every subscriber that can be called, in ascending order.
    std::vector<NodeId> active;
    /// The scopes whose `timer` event someone wants.
    std::vector<NodeId> timed_scopes;
};

class Forests {
  public:
    explicit Forests(const Plan &plan);

    /// Every subscription, and the scopes that accept every flow.
    static constexpr ForestId initial = 0;

    ForestId with_scope(ForestId from, NodeId scope) { return step(from, scope); }
    /// Keeps only the trees under `end`.
    ForestId ignoring(ForestId from) { return step(from, _nodes.size()); }

    const Forest &operator[](ForestId id) const { return _entries[id]->forest; }
    EventSet wanted(ForestId id) const { return _wanted[id]; }
    NodeId scope_of(NodeId node) const { return _nodes[node].scope; }

  private:
    /// One flag for each node, then one for "ignored".
    using Members = std::vector<bool>;

    struct Node {
        NodeId parent;
        NodeId scope;
        EventSet root_events; ///< what the top of its tree names
        EventSet builtin;     ///< what it gets from its scope directly
        bool is_filter;
        bool runs_last;
        bool has_timer;
    };
    struct Entry {
        Members members;
        Forest forest;
        std::unordered_map<size_t, ForestId> steps;
    };

    ForestId step(ForestId from, size_t member);
    ForestId intern(const Members &members);
    std::vector<NodeId> active_nodes(const Members &members) const;

    std::vector<Node> _nodes;
    std::vector<std::unique_ptr<Entry>> _entries;
    std::vector<EventSet> _wanted; ///< apart from the entries, since every packet reads it
    std::unordered_map<Members, ForestId> _ids;
};

} // namespace weir
