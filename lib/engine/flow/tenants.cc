#include "engine/flow/tenants.hh"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/tcp/segment.hh"

namespace weir::engine {
namespace {

/// How far from a connection's numbers a segment may lie and still be taken for one of its own.
constexpr int64_t max_distance = 16 << 20;

/// Why a packet may belong to a flow, from the weakest reason to the strongest.
enum class MatchReason : uint8_t {
    none,
    /// It continues the flow under another identifier, or answers under the same one.
    plausible,
    /// It has the flow's identifier, but its numbers do not fit or nobody has answered the flow.
    same_id,
    /// It continues a flow whose receiver may well accept it under any identifier. This outranks
    /// `same_id`, or a sender could open a second flow and put half of its bytes there.
    continues_inline,
    continues_answered,
    /// It is the flow's first answer.
    answers,
    answers_with_same_id,
    certain
};

/// How a packet compares with the TCP numbers of a flow. Other protocols have none to contradict.
struct Numbers {
    bool fit = true;
    int64_t distance = 0;
};

Numbers compare_numbers(const Flow &flow, Direction direction, const Segment &segment,
                        bool forwarding) {
    const TcpEnd &sender = flow.tcp[direction];
    const TcpEnd &receiver = flow.tcp[opposite(direction)];
    unsigned known = 0, near = 0;
    int64_t total = 0;
    const auto measure = [&](Seq number, const TcpEnd &end) {
        if (!end.anchored)
            return;
        const int64_t distance = std::abs(number - end.highest);
        ++known;
        near += distance <= max_distance;
        total += distance;
    };
    measure(segment.first, sender);
    if (segment.has(tcp_flag::ack))
        measure(segment.ack, receiver);
    // A receiver accepts an old acknowledgment, so inline one near number is enough.
    return {near == known || (forwarding && near != 0), total};
}

/// How a packet's identifier compares with those that a flow has learnt.
struct Identity {
    bool same;         ///< as that of the packet's direction
    bool same_as_back; ///< as that of the other direction
    bool unspecified;  ///< the packet, or its direction so far, is in no tunnel
};

/// Rates how well a packet fits a flow. The second value breaks ties between flows that the packet
/// could answer: the one with the nearest TCP numbers wins.
std::pair<MatchReason, int64_t> match_reason(const Flow &flow, const Packet &packet, Identity id,
                                             bool forwarding) {
    const Direction direction = flow.direction_of(packet);
    const bool is_first_answer = flow.packets[direction] == 0;
    const bool answered = !is_first_answer && flow.packets[opposite(direction)] != 0;
    Numbers numbers;
    bool may_continue = id.unspecified;
    bool is_decided = true;
    if (flow.tracked) {
        const Segment segment(packet);
        const bool opens = segment.has(tcp_flag::syn) && !segment.has(tcp_flag::ack);
        numbers = compare_numbers(flow, direction, segment, forwarding);
        may_continue = may_continue || !opens || (forwarding && segment.length != 0);
        is_decided = answered || !may_continue;
    }

    if (numbers.fit && id.same && is_decided)
        return {MatchReason::certain, 0};
    if (numbers.fit && is_first_answer)
        return {id.same_as_back ? MatchReason::answers_with_same_id : MatchReason::answers,
                -numbers.distance};
    const bool continues = numbers.fit && may_continue;
    if (continues && (answered || forwarding))
        return {answered ? MatchReason::continues_answered : MatchReason::continues_inline, 0};
    if (id.same)
        return {MatchReason::same_id, 0};
    return {continues || (is_first_answer && id.same_as_back) ? MatchReason::plausible
                                                              : MatchReason::none,
            0};
}

FlowKey without_tunnel(FlowKey key) {
    key.tunnel = 0;
    return key;
}

} // namespace

Tenants::Tenants(const FlowTable &flows, const Options &options)
    : _flows(flows), _enabled(options.decode.pair_tunnel_ids && !options.decode.key_on_tunnel),
      _forwarding(options.flows.forwarding), _tunnel_ids(options.flows.capacity),
      _groups(0, KeyHash{&flows}) {}

uint32_t Tenants::assign(Packet &packet, uint32_t hash) {
    // Inline, an untunnelled packet always goes to the first flow. Otherwise a flow that was forged
    // inside a tunnel could capture half of an untunnelled stream.
    if (_forwarding && !is_tunnelled(packet))
        return hash;
    Slot chosen = no_slot;
    if (const auto group = _groups.find(packet.key); group != _groups.end()) {
        const Group &slots = group->second;
        chosen = choose(slots.data(), slots.data() + slots.size(), packet);
        if (chosen == no_slot && slots.size() >= max_flows)
            chosen = slots.front();
    } else {
        if (!is_tunnelled(packet))
            return hash;
        const Slot only = _flows.find(packet.key, hash, _flows.guess(hash));
        if (only == no_slot || ids_of(only)[packet.sender] == id_of(packet))
            return hash;
        chosen = choose(&only, &only + 1, packet);
    }
    if (chosen != no_slot) {
        learn(chosen, packet);
        packet.key.tunnel = _flows[chosen].key.tunnel;
        return _flows[chosen].hash;
    }

    // The new flow needs a key that no other has.
    for (packet.key.tunnel = packet.tunnel_id;; ++packet.key.tunnel) {
        hash = _flows.hash(packet.key);
        if (_flows.find(packet.key, hash, 0) == no_slot)
            return hash;
    }
}

Slot Tenants::choose(const Slot *first, const Slot *last, const Packet &packet) const {
    const Id id = id_of(packet);
    Slot chosen = no_slot;
    std::pair<MatchReason, int64_t> best{MatchReason::none, 0};
    for (; first != last && best.first != MatchReason::certain; ++first) {
        const Ids ids = ids_of(*first);
        const Id &own = ids[packet.sender];
        const Identity identity{id && id == own, id == ids[packet.sender ^ 1], !id || !own};
        const auto claim = match_reason(_flows[*first], packet, identity, _forwarding);
        if (claim > best) {
            best = claim;
            chosen = *first;
        }
    }
    return chosen;
}

Tenants::Ids Tenants::ids_of(Slot slot) const {
    return _tunnel_ids[slot].serial == _flows[slot].serial ? _tunnel_ids[slot].ids : Ids{};
}

uint8_t Tenants::least_depth(Slot slot, const Packet &packet) {
    if (_tunnel_ids[slot].serial != _flows[slot].serial)
        return 0;
    uint8_t &depth = _tunnel_ids[slot].depths[packet.sender];
    return depth = std::min(depth, packet.tunnels);
}

/// A direction keeps the first identifier that it has.
void Tenants::learn(Slot slot, const Packet &packet) {
    if (!is_tunnelled(packet) || ids_of(slot)[packet.sender])
        return;
    const FlowRecord &flow = _flows[slot];
    TunnelIds &learnt = _tunnel_ids[slot];
    if (learnt.serial != flow.serial)
        learnt = {flow.serial, {}, {}};
    learnt.ids[packet.sender] = packet.tunnel_id;
    _has_tunnel_ids = true;
    if (flow.packets[flow.direction_of(packet)] == 0)
        learnt.depths[packet.sender] = packet.tunnels;
}

void Tenants::add_member(Slot slot, const Packet &packet) {
    learn(slot, packet);
    const FlowKey key = without_tunnel(packet.key);
    if (const auto group = _groups.find(key); group != _groups.end()) {
        group->second.push_back(slot);
    } else if (packet.key.tunnel != 0) {
        const Slot first = _flows.find(key, _flows.hash(key), 0);
        _groups.emplace(key, first == no_slot ? Group{slot} : Group{first, slot});
    }
}

void Tenants::remove_member(Slot slot) {
    const auto group = _groups.find(without_tunnel(_flows[slot].key));
    if (group == _groups.end())
        return;
    Group &slots = group->second;
    slots.erase(std::remove(slots.begin(), slots.end(), slot), slots.end());
    if (slots.empty())
        _groups.erase(group);
}

} // namespace weir::engine
