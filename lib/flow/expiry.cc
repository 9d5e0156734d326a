#include "flow/expiry.hh"

#include <algorithm>

namespace weir {
namespace {

/// Recently used flows that one eviction spares before it takes the next one regardless.
constexpr int second_chances = 32;

Time span_of(Time timeout) {
    return timeout == 0 ? never : timeout;
}

} // namespace

Expiry::Expiry(FlowTable &flows, const FlowOptions &options)
    : _flows(flows), _wheels{TimerWheel(flows), TimerWheel(flows), TimerWheel(flows)},
      _active(span_of(options.active_timeout)) {
    _idle[false] = {span_of(options.idle_timeout), span_of(options.idle_timeout),
                    span_of(options.closed_timeout)};
    _idle[true] = {span_of(options.handshake_timeout), span_of(options.tcp_timeout),
                   span_of(options.closed_timeout)};
}

Expiry::Worth Expiry::worth_of(const Flow &flow) {
    if (flow.blocked)
        return blocked;
    const bool two_sided = flow.packets[to_server] != 0 && flow.packets[to_client] != 0;
    return flow.phase == Phase::established && two_sided ? conversation : expendable;
}

Tick Expiry::due(const FlowRecord &flow) const {
    const Tick touched = _now - static_cast<uint32_t>(_now - flow.touched);
    // Counting from the same point in the tick as the last packet, it is never early.
    return touched + TimerWheel::tick_of(deadline(flow)) - TimerWheel::tick_of(flow.last_time) + 1;
}

Tick Expiry::filing_tick(const FlowRecord &flow) const {
    return std::clamp(due(flow), _now + 1, _now + TimerWheel::horizon);
}

void Expiry::add(Slot slot) {
    FlowRecord &flow = _flows[slot];
    flow.wheel = worth_of(flow);
    flow.filed_phase = static_cast<uint32_t>(flow.phase);
    _wheels[flow.wheel].insert(slot, filing_tick(flow));
}

void Expiry::refile(Slot slot) {
    remove(slot);
    add(slot);
}

void Expiry::clear() {
    for (TimerWheel &wheel : _wheels)
        wheel.clear();
}

const std::vector<Slot> &Expiry::advance(Time time) {
    _due.clear();
    const Tick target = std::max(TimerWheel::tick_of(time), _now);
    const Tick last = std::min(target, _now + TimerWheel::horizon);
    for (TimerWheel &wheel : _wheels) {
        Tick tick = _now + 1;
        for (Slot slot; (slot = wheel.first(tick, last)) != no_slot;) {
            wheel.erase(slot);
            _due.push_back(slot);
        }
    }
    // Refiling only now keeps a flow out of the lists that were still to be emptied.
    _now = target;
    size_t kept = 0;
    for (const Slot slot : _due) {
        if (due(_flows[slot]) <= _now)
            _due[kept++] = slot;
        else
            add(slot);
    }
    _due.resize(kept);
    return _due;
}

Slot Expiry::victim() {
    int spared = 0;
    for (size_t worth = expendable;;) {
        Tick tick = _now + 1;
        const Slot slot = _wheels[worth].first(tick, _now + TimerWheel::horizon);
        if (slot == no_slot) {
            worth = (worth + 1) % _wheels.size();
            continue;
        }
        const FlowRecord &flow = _flows[slot];
        const bool misfiled = worth_of(flow) != worth;
        if (!misfiled && (filing_tick(flow) <= tick || ++spared > second_chances))
            return slot;
        refile(slot);
    }
}

} // namespace weir
