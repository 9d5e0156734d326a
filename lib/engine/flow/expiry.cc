#include "engine/flow/expiry.hh"

#include <algorithm>
#include <tuple>

#include "engine/tcp/connection.hh"

namespace weir::engine {
namespace {

/// Recently used flows that one eviction spares before it takes the next one regardless.
constexpr int second_chances = 32;

Time span_of(Time timeout) {
    return timeout == 0 ? never : timeout;
}

/// Only the receiver's ACK proves that it accepted a FIN. A RST is never acknowledged, so it does
/// not count.
bool is_finished(const Flow &flow) {
    if (!flow.tracked)
        return flow.phase == Phase::closed;
    return flow.tcp[to_server].fin_acked && flow.tcp[to_client].fin_acked;
}

bool has_holes(const Flow &flow) {
    return flow.has_streams() && (flow.tcp[to_server].held | flow.tcp[to_client].held) != 0;
}

} // namespace

bool has_stream_bytes(const Flow &flow) {
    return flow.has_streams() &&
           std::any_of(flow.tcp.begin(), flow.tcp.end(),
                       [](const TcpEnd &end) { return end.offset != 0 || end.held != 0; });
}

// Over UDP nothing tells a new conversation between the same ports from the old one, except time.
bool must_be_kept(const FlowRecord &flow) {
    if (!(flow.blocked || flow.inspected) || !flow.has_streams() ||
        flow.key.protocol == protocol::udp)
        return false;
    if (flow.blocked)
        return true;
    return (saw_handshake(flow) || has_stream_bytes(flow)) && !is_finished(flow);
}

Expiry::Expiry(FlowTable &flows, const FlowOptions &options)
    : _flows(flows), _wheels{TimerWheel(flows), TimerWheel(flows), TimerWheel(flows),
                             TimerWheel(flows), TimerWheel(flows)},
      _is_inline(options.forwarding) {
    set_timeouts(options);
}

bool Expiry::set_timeouts(const FlowOptions &options) {
    const std::tuple before(_active, _inspected, _idle);
    _active = span_of(options.active_timeout);
    _inspected = span_of(options.inspected_timeout);
    _idle[false] = {span_of(options.idle_timeout), span_of(options.idle_timeout),
                    span_of(options.closed_timeout)};
    _idle[true] = {span_of(options.handshake_timeout), span_of(options.tcp_timeout),
                   span_of(options.closed_timeout)};
    return before != std::tie(_active, _inspected, _idle);
}

Time Expiry::final_deadline(const FlowRecord &flow) const {
    if (!must_be_kept(flow))
        return deadline(flow);
    return std::clamp(flow.last_time + _inspected, deadline(flow), active_deadline(flow));
}

Expiry::EvictionClass Expiry::eviction_class_of(const FlowRecord &flow) {
    if (flow.blocked)
        return blocked;
    const bool two_sided = flow.packets[to_server] != 0 && flow.packets[to_client] != 0;
    if (flow.phase == Phase::established && two_sided)
        return conversation;
    return must_be_kept(flow) && has_stream_bytes(flow) ? unconfirmed : expendable;
}

Tick Expiry::due(const FlowRecord &flow, Time deadline) const {
    if (deadline >= never)
        return never;
    // Round up by one tick, so that the flow never expires early, wherever in a tick its last
    // packet came.
    return _now - idle_ticks(flow) + TimerWheel::tick_of(deadline) -
           TimerWheel::tick_of(flow.last_time) + 1;
}

Tick Expiry::filing_tick(const FlowRecord &flow) const {
    return std::clamp(due(flow, deadline(flow)), _now + 1, _now + TimerWheel::horizon);
}

// A flow without a timeout becomes dormant too, or it would be refiled at each turn of its wheel.
bool Expiry::is_dormant(const FlowRecord &flow) const {
    if (deadline(flow) >= never)
        return idle_ticks(flow) >= TimerWheel::horizon;
    return due(flow, deadline(flow)) <= _now && !is_over(flow);
}

void Expiry::add(Slot slot) {
    FlowRecord &flow = _flows[slot];
    flow.filed_phase = static_cast<uint32_t>(flow.phase);
    if (is_dormant(flow)) {
        flow.wheel = dormant;
        _wheels[dormant].insert(slot,
                                final_deadline(flow) < never ? with_deadline : without_deadline);
    } else {
        flow.wheel = eviction_class_of(flow);
        _wheels[flow.wheel].insert(slot, filing_tick(flow));
    }
}

void Expiry::refile(Slot slot) {
    remove(slot);
    add(slot);
}

void Expiry::wake(Slot slot) {
    touch(_flows[slot]);
    refile(slot);
}

void Expiry::clear() {
    for (TimerWheel &wheel : _wheels)
        wheel.clear();
}

const std::vector<Slot> &Expiry::advance(Time time, Stamps stamps, bool has_room_for_holes) {
    // Take all due flows out before rescheduling any, so that none lands in a list that is still to
    // be emptied.
    take_due_flows(std::max(TimerWheel::tick_of(time), _now));
    size_t kept = 0;
    for (const Slot slot : _due) {
        FlowRecord &flow = _flows[slot];
        correct_idle_time(flow, stamps);
        const bool lacks_room = !has_room_for_holes && has_holes(flow);
        if (lacks_room ? due(flow, deadline(flow)) <= _now : is_over(flow))
            _due[kept++] = slot;
        else
            add(slot);
    }
    _due.resize(kept);
    return _due;
}

void Expiry::take_due_flows(Tick target) {
    _due.clear();
    const auto take = [&](Slot slot) {
        remove(slot);
        _due.push_back(slot);
    };
    const Tick last = std::min(target, _now + TimerWheel::horizon);
    for (size_t eviction_class = expendable; eviction_class < _wheels.size(); ++eviction_class) {
        Tick tick = _now + 1;
        for (Slot slot; (slot = _wheels[eviction_class].first(tick, last)) != no_slot;)
            take(slot);
    }
    _now = target;
    for (Slot slot; (slot = oldest_dormant(with_deadline)) != no_slot && !is_dormant(_flows[slot]);)
        take(slot);
}

/// A packet that arrives during an unconfirmed jump marks its flow as used at the time before the
/// jump. This corrects that mark from the packet's timestamp, so that the flow does not expire when
/// the clock follows.
void Expiry::correct_idle_time(FlowRecord &flow, Stamps stamps) const {
    if (deadline(flow) <= stamps.now || flow.last_time > stamps.newest ||
        due(flow, deadline(flow)) > _now)
        return;
    const Tick idle = TimerWheel::tick_of(stamps.now) - TimerWheel::tick_of(flow.last_time);
    flow.touched = static_cast<uint32_t>(_now - std::max<Tick>(idle, 0));
}

Slot Expiry::oldest_dormant(Queue last) {
    Tick queue = with_deadline;
    return _wheels[dormant].first(queue, last);
}

Slot Expiry::victim() {
    for (Slot slot; (slot = oldest_dormant(without_deadline)) != no_slot; refile(slot))
        if (is_dormant(_flows[slot]))
            return slot;

    int spared = 0;
    for (size_t eviction_class = expendable;;) {
        Tick tick = _now + 1;
        const Slot slot = _wheels[eviction_class].first(tick, _now + TimerWheel::horizon);
        if (slot == no_slot) {
            eviction_class = eviction_class == blocked ? size_t{expendable} : eviction_class + 1;
            continue;
        }
        const FlowRecord &flow = _flows[slot];
        const bool misfiled = eviction_class_of(flow) != eviction_class;
        if (is_dormant(flow) ||
            (!misfiled && (filing_tick(flow) <= tick || ++spared > second_chances)))
            return slot;
        refile(slot);
    }
}

} // namespace weir::engine
