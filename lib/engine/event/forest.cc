#include "engine/event/forest.hh"

#include <algorithm>
#include <iterator>

namespace weir::engine {
namespace {

EventSet named_builtins(const Trees::Node &node) {
    return node.parent == node.scope && !node.has_provider() ? node.events : EventSet();
}

/// The active subscribers that the filter above them calls with this kind of input.
std::vector<NodeId> taking(Subscription::Input input, const Trees &trees,
                           const std::vector<NodeId> &in_turn) {
    // An active subscriber's input is also that of the filters above it that only pass events on.
    std::vector<bool> takes(trees.size());
    for (const NodeId id : in_turn) {
        if (trees[id].input != input || trees[id].has_provider())
            continue;
        takes[id] = true;
        for (NodeId above = trees[id].parent;
             trees[above].input == Subscription::either && !takes[above];
             above = trees[above].parent)
            takes[above] = true;
    }
    std::vector<NodeId> takers;
    std::copy_if(in_turn.begin(), in_turn.end(), std::back_inserter(takers),
                 [&](NodeId id) { return takes[id] && trees[id].parent != trees[id].scope; });
    return takers;
}

} // namespace

Trees::Trees(const Options &options, const Plan &plan, const std::vector<bool> &kept) {
    std::vector<bool> is_made(plan.nodes().size());
    for (NodeId id = 0; id < is_made.size(); ++id) {
        is_made[id] = id >= kept.size() || !kept[id];
        if (const NodeId provider = plan.nodes()[id].subscription.provider;
            provider != Subscription::no_provider)
            is_made[provider] = true;
    }
    for (const auto &[parent, scope, subscription] : plan.nodes()) {
        Node node{subscription,
                  parent,
                  static_cast<NodeId>(size()),
                  subscription.events,
                  scope.timer,
                  subscription.inspects,
                  !scope.accepts && subscription.subscribed,
                  nullptr};
        if (!node.is_scope()) {
            node.subscriber = is_made[size()] ? subscription.make(options) : nullptr;
            node.scope = _nodes[parent].scope;
            // Inline, a verdict may rest on whatever is read from a stream.
            if (options.flows.forwarding && (node.events | node.also).meets(EventKind::data))
                node.inspects = true;
            if (parent != node.scope)
                node.root_events = _nodes[parent].root_events;
            if (node.outlasts_ignore)
                node.root_events |= EventKind::end;
        }
        _nodes.push_back(std::move(node));
    }
}

void Trees::inherit(Trees &old, const std::vector<Inheritance> &inheritance) {
    for (NodeId id = 0; id < size(); ++id) {
        if (_nodes[id].is_scope() || !inheritance[id].keeps_state)
            continue;
        std::unique_ptr<Subscriber> &veteran = old._nodes[inheritance[id].predecessor].subscriber;
        if (_nodes[id].subscriber)
            veteran->stand_in_for(*_nodes[id].subscriber);
        std::swap(_nodes[id].subscriber, veteran);
    }
}

void Trees::link_providers() {
    for (NodeId id = 0; id < size(); ++id)
        if (const Node &node = _nodes[id]; node.has_provider())
            _nodes[node.provider].subscriber->add_client(id, *node.subscriber);
}

Forest::Forest(const Trees &trees, const Members &members) : _active(trees.size()) {
    const std::vector<NodeId> in_turn = activate(trees, members);
    for (const NodeId id : in_turn)
        note_needs(trees, id);
    list_roots(trees, in_turn);
    list_children(trees, taking(Subscription::raised_events, trees, in_turn));
    list_readers(trees, taking(Subscription::nested_streams, trees, in_turn));
}

std::vector<NodeId> Forest::activate(const Trees &trees, const Members &members) {
    // A child always comes after its parent.
    std::vector<bool> reachable(trees.size());
    for (NodeId id = 0; id < trees.size(); ++id)
        reachable[id] = members[id] && (trees[id].is_scope() || reachable[trees[id].parent]);

    const bool ignored = members.back();
    std::vector<bool> needed(trees.size());
    std::vector<NodeId> in_turn;
    for (NodeId id = trees.size(); id-- > 0;) {
        const Trees::Node &node = trees[id];
        if (node.is_scope() || !reachable[id] || (node.is_filter && !needed[id] && !node.acts))
            continue;
        if (ignored && !node.root_events.meets(EventKind::end))
            continue;
        needed[node.parent] = _active[id] = true;
        if (node.has_provider())
            needed[node.provider] = true;
        in_turn.push_back(id);
    }
    std::reverse(in_turn.begin(), in_turn.end());
    std::stable_partition(in_turn.begin(), in_turn.end(),
                          [&](NodeId id) { return !trees[id].runs_last; });
    return in_turn;
}

void Forest::note_needs(const Trees &trees, NodeId id) {
    const Trees::Node &node = trees[id];
    const EventSet builtins = named_builtins(node) | node.also;
    _needs.events |= builtins;
    _needs.sends = _needs.sends || node.sends;
    _needs.inspects = _needs.inspects || node.inspects;
    _needs.history = std::max(_needs.history, node.history);
    _needs.every_packet = _needs.every_packet || node.sends || node.history != 0 ||
                          builtins.meets(EventKind::layer) ||
                          (builtins.meets(EventKind::packet) && !node.skips_plain_segments);

    if (!node.stateless && !node.keeps_state)
        _stateful_subscribers.push_back(id);
    if (builtins.meets(EventKind::timer) && trees[node.scope].period != 0 && !_active[node.scope]) {
        _active[node.scope] = true;
        _timed_scopes.push_back(node.scope);
    }
}

void Forest::list_roots(const Trees &trees, const std::vector<NodeId> &in_turn) {
    for (unsigned event = 0; event < EventSet::size; ++event) {
        if (!_needs.events.has(event))
            continue;
        std::vector<Listeners::Guarded> list;
        for (const NodeId id : in_turn) {
            if (trees[id].also.has(event))
                list.push_back({trees.listener(id), {}});
            else if (named_builtins(trees[id]).has(event))
                list.push_back({trees.listener(id), trees[id].guard});
        }
        _listeners[event] = Listeners(list);
    }
}

void Forest::list_children(const Trees &trees, const std::vector<NodeId> &in_turn) {
    Lists lists;
    for (const NodeId id : in_turn)
        lists[key_of(trees[id].parent, trees[id].branch)];

    // A subscriber that names the whole filter goes into every branch's list, in running order.
    for (const NodeId id : in_turn) {
        const Trees::Node &node = trees[id];
        const bool on_all = node.branch == Subscription::every_branch;
        for (auto list = lists.lower_bound(key_of(node.parent, on_all ? 0 : node.branch));
             list != lists.end() && list->first <= key_of(node.parent, node.branch); ++list)
            list->second.push_back({trees.listener(id), node.guard});
    }
    _children.assign(lists);
}

// Guards do not apply, since a reader must get the `close` and the `end` of every stream.
void Forest::list_readers(const Trees &trees, const std::vector<NodeId> &in_turn) {
    Lists lists;
    for (const NodeId id : in_turn) {
        const Trees::Node &node = trees[id];
        const uint32_t branch = node.branch == Subscription::every_branch ? 0 : node.branch;
        lists[key_of(node.parent, branch)].push_back({trees.listener(id), {}});
    }
    _readers.assign(lists);
}

void Forest::Branches::assign(const Lists &sorted) {
    for (const auto &[key, list] : sorted) {
        keys.push_back(key);
        listeners.emplace_back(list);
    }
}

const Listeners *Forest::Branches::find(uint64_t key) const {
    const auto found = std::lower_bound(keys.begin(), keys.end(), key);
    return found == keys.end() || *found != key ? nullptr : &listeners[found - keys.begin()];
}

const Listeners *Forest::readers(NodeId filter, uint32_t branch) const {
    return _readers.find(key_of(filter, branch));
}

const Listeners *Forest::children(NodeId filter, uint32_t branch) const {
    const Listeners *found = _children.find(key_of(filter, branch));
    return found ? found : _children.find(key_of(filter, Subscription::every_branch));
}

size_t Forest::memory() const {
    size_t bytes =
        sizeof *this + _active.size() / 8 + _stateful_subscribers.capacity() * sizeof(NodeId);
    for (const Listeners &list : _listeners)
        bytes += list.memory();
    for (const Branches *branches : {&_children, &_readers}) {
        bytes += branches->keys.capacity() * (sizeof(uint64_t) + sizeof(Listeners));
        for (const Listeners &list : branches->listeners)
            bytes += list.memory();
    }
    return bytes;
}

} // namespace weir::engine
