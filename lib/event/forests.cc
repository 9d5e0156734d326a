#include "event/forests.hh"

#include <algorithm>

namespace weir {

Forests::Forests(const Plan &plan) {
    Members members;
    for (const auto &[parent, scope, subscription] : plan.nodes()) {
        Node node{parent,
                  static_cast<NodeId>(_nodes.size()),
                  subscription.events,
                  subscription.also,
                  subscription.is_filter,
                  subscription.runs_last,
                  scope.timer != 0};
        if (parent != Plan::none) {
            node.scope = _nodes[parent].scope;
            if (parent == node.scope)
                node.builtin |= subscription.events;
            else
                node.root_events = _nodes[parent].root_events;
        }
        _nodes.push_back(node);
        members.push_back(!scope.accepts);
    }
    members.push_back(false);
    intern(members);
}

ForestId Forests::step(ForestId from, size_t member) {
    Entry &entry = *_entries[from];
    const auto [cached, is_new] = entry.steps.try_emplace(member);
    if (is_new) {
        Members members = entry.members;
        members[member] = true;
        cached->second = intern(members);
    }
    return cached->second;
}

std::vector<NodeId> Forests::active_nodes(const Members &members) const {
    const bool ignored = members.back();
    std::vector<bool> needed(_nodes.size());
    std::vector<NodeId> active;
    // A child always comes after its parent, so going backwards reaches leaves first.
    for (NodeId id = _nodes.size(); id-- > 0;) {
        const Node &node = _nodes[id];
        if (node.parent == Plan::none || !members[node.scope])
            continue;
        if (ignored && !node.root_events.meets(EventKind::end))
            continue;
        if (node.is_filter ? needed[id] : members[id]) {
            needed[node.parent] = true;
            active.push_back(id);
        }
    }
    std::reverse(active.begin(), active.end());
    return active;
}

ForestId Forests::intern(const Members &members) {
    const auto [known, is_new] = _ids.try_emplace(members, _entries.size());
    if (!is_new)
        return known->second;

    Forest forest;
    forest.active = active_nodes(members);
    std::vector<NodeId> in_turn = forest.active;
    std::stable_partition(in_turn.begin(), in_turn.end(),
                          [&](NodeId id) { return !_nodes[id].runs_last; });
    EventSet wanted;
    for (const NodeId id : in_turn) {
        const Node &node = _nodes[id];
        wanted |= node.builtin;
        for (unsigned event = 0; event < EventSet::size; ++event)
            if (node.builtin.has(event))
                forest.listeners[event].push_back(id);
        if (node.parent != node.scope)
            forest.children[node.parent].push_back(id);
        std::vector<NodeId> &timed = forest.timed_scopes;
        if (node.builtin.meets(EventKind::timer) && _nodes[node.scope].has_timer &&
            std::find(timed.begin(), timed.end(), node.scope) == timed.end())
            timed.push_back(node.scope);
    }
    _wanted.push_back(wanted);
    _entries.push_back(std::make_unique<Entry>(Entry{members, std::move(forest), {}}));
    return known->second;
}

} // namespace weir
