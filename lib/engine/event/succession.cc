// Moves every open flow from one plan's forests to another's.
#include <unordered_map>

#include "engine/event/dispatcher.hh"
#include "engine/flow/expiry.hh"
#include "packet/edit/envelope.hh"

namespace weir::engine {
namespace {

/// What a scope is tested on, once a flow's first packet is gone: a bare packet from its client.
class StandInPacket {
  public:
    explicit StandInPacket(const Flow &flow) {
        // A TCP header starts with its ports, and so serves UDP and SCTP too.
        append_tcp_datagram(_bytes, flow.key, flow.client, {Seq(), Seq(), tcp_flag::syn, {}},
                            UINT16_MAX);
        const size_t header_size = flow.key.ip_version == 4 ? ipv4_header_size : ipv6_header_size;
        if (flow.key.is_icmp()) {
            _bytes[header_size] = flow.source_port(to_server);
            _bytes[header_size + 1] = flow.icmp[to_server].code;
        }
        packet.key = flow.key;
        packet.sender = flow.client;
        packet.ip = {_bytes.data(), _bytes.size()};
        packet.transport = packet.ip.after(header_size);
        packet.frame = {packet.ip, flow.first_time, static_cast<uint32_t>(_bytes.size()),
                        link_type::raw_ip};
    }

    Packet packet{};

  private:
    std::vector<uint8_t> _bytes;
};

} // namespace

class Dispatcher::Succession {
  public:
    Succession(Dispatcher &dispatcher, const std::vector<Inheritance> &inheritance)
        : _events(dispatcher), _inheritance(inheritance),
          _keepers(dispatcher._forests.trees().size(), Plan::none) {
        for (NodeId id = 0; id < inheritance.size(); ++id)
            if (inheritance[id].keeps_state)
                _keepers[inheritance[id].predecessor] = id;
    }

    /// The new node that keeps the state of an old one, or `none`.
    NodeId keeper_of(NodeId old) const {
        return old < _keepers.size() ? _keepers[old] : Plan::none;
    }

    /// Before the change: lets the subscribers that leave finish their work on a flow. Returns
    /// whether one of them was inspecting it.
    bool take_leave(PacketContext context);
    /// After the change: gives a flow its new forest.
    void move(PacketContext context, const Forests &old, bool lost_inspector);

  private:
    ForestId translate(const Forests &old, ForestId forest);
    ForestId test_new_scopes(const PacketContext &context, ForestId forest);
    bool has_new_inspector(const Forest &forest) const;

    Dispatcher &_events;
    const std::vector<Inheritance> &_inheritance;
    std::vector<NodeId> _keepers; ///< by old node
    std::unordered_map<ForestId, ForestId> _translations;
};

bool Dispatcher::Succession::take_leave(PacketContext context) {
    const Trees &trees = _events._forests.trees();
    context.ending = true;
    Event end = event_of(context, EventKind::end, Hook::receiver);
    end.reason = EndReason::reload;
    bool was_inspecting = false;
    for (NodeId id = 0; id < trees.size(); ++id) {
        const Trees::Node &node = trees[id];
        if (node.is_scope() || node.stateless || keeper_of(id) != Plan::none)
            continue;
        const bool is_active = _events._forests[context.flow.forest].is_active(id);
        was_inspecting |= is_active && node.has_own_matches;
        // One that only names `end` waits for the flow's real end, which its successor will see.
        if (is_active && node.also.meets(EventKind::end)) {
            _events.enter(end, &context, context.flow.forest);
            _events.call(trees.listener(id), end);
            _events.follow_up();
        }
        if (is_active || node.keeps_state)
            node.subscriber->forget(context.slot);
    }
    return was_inspecting;
}

ForestId Dispatcher::Succession::translate(const Forests &old, ForestId forest) {
    if (const auto known = _translations.find(forest); known != _translations.end())
        return known->second;
    const Trees &trees = _events._forests.trees();
    const Members &before = old.members(forest);
    Members members(trees.size() + 1);
    for (NodeId id = 0; id < trees.size(); ++id) {
        const auto [predecessor, keeps_state] = _inheritance[id];
        const bool inherits = trees[id].is_scope()
                                  ? keeps_state
                                  : predecessor != Plan::none &&
                                        old.trees()[predecessor].starts_on == trees[id].starts_on;
        members[id] = inherits ? before[predecessor] : trees[id].starts_on;
    }
    members.back() = before.back();
    return _translations[forest] = _events._forests.with(members);
}

ForestId Dispatcher::Succession::test_new_scopes(const PacketContext &context, ForestId forest) {
    for (const auto &[node, scope] : _events._tested_scopes) {
        if (_inheritance[node].keeps_state ||
            !scope.accepts(context.flow, StandInPacket(context.flow).packet))
            continue;
        Members members = _events._forests.members(forest);
        members[node] = true;
        forest = _events._forests.with(members);
    }
    return forest;
}

bool Dispatcher::Succession::has_new_inspector(const Forest &forest) const {
    const Trees &trees = _events._forests.trees();
    for (NodeId id = 0; id < trees.size(); ++id)
        if (trees[id].has_own_matches && forest.is_active(id) && !_inheritance[id].keeps_state)
            return true;
    return false;
}

void Dispatcher::Succession::move(PacketContext context, const Forests &old, bool lost_inspector) {
    FlowRecord &flow = context.flow;
    const Forest &before = old[flow.forest];
    flow.forest = test_new_scopes(context, translate(old, flow.forest));
    _events._forests.hold(flow.forest);
    const Forest &after = _events._forests[flow.forest];
    flow.inspected = after.needs().inspects;

    for (const NodeId node : before.stateful_subscribers())
        if (const NodeId keeper = keeper_of(node); keeper != Plan::none && !after.is_active(keeper))
            _events.subscriber(keeper).forget(context.slot);
    if (before.needs().history != 0 && after.needs().history == 0)
        _events._parts.histories.erase(context.slot);
    if (context.ending)
        return;
    for (const NodeId scope : after.timed_scopes())
        _events.start_timer(context.slot, scope, _events._forests.trees()[scope].period);
    // The new inspector starts in the middle of the streams, and so may miss a match.
    if (lost_inspector && has_new_inspector(after) && has_stream_bytes(flow) && !flow.blocked &&
        flow.phase != Phase::closed)
        _events.emit_error(context, Anomaly::state_evicted, to_server);
}

void Dispatcher::change_plan(const Plan &plan, Trees &trees,
                             const std::vector<Inheritance> &inheritance,
                             const std::vector<PacketContext> &flows) {
    Succession succession(*this, inheritance);
    std::vector<bool> lost_inspector(flows.size());
    for (size_t at = 0; at < flows.size(); ++at)
        lost_inspector[at] = succession.take_leave(flows[at]);
    flush();

    const auto timers = _parts.alarms.take_timers();
    trees.inherit(_forests.trees(), inheritance);
    Forests old =
        std::exchange(_forests, Forests(std::move(trees), _forest_memory, _parts.counters));
    index(plan);
    _series.clear();
    _repeated_alerts.renumber([&](NodeId node) { return succession.keeper_of(node); });
    for (size_t at = 0; at < flows.size(); ++at)
        succession.move(flows[at], old, lost_inspector[at]);

    for (auto [time, alarm] : timers) {
        const Time period = old.trees()[alarm.purpose.index].period;
        const NodeId node = alarm.purpose.index = succession.keeper_of(alarm.purpose.index);
        if (node != Plan::none && _forests.trees()[node].period == period &&
            _forests[_parts.alarms.flow_of(alarm).forest].is_active(node))
            _parts.alarms.set(alarm, time);
    }
    trees = std::move(old.trees());
}

} // namespace weir::engine
