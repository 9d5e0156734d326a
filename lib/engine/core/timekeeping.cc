#include "engine/layers/runtime.hh"
#include "engine/core/lockstep.hh"

namespace weir::engine {
namespace {

/// A TCP connection is far more likely to have a wrong timestamp than to pause for this long.
constexpr Time implausible_pause = 12 * 3600 * second;

} // namespace

void Engine::Core::catch_up() {
    _options.follower->catch_up([this](Time stamp) { advance(stamp); });
}

// An engine that shares a capture is told the timestamps of the other engines' packets this way.
void Engine::Core::set_time(Time now) {
    if (_options.follower)
        advance(now);
    else
        act_on(_timeline.set(now));
}

[[gnu::noinline]] void Engine::Core::advance_with_care(Time stamp) {
    act_on(_timeline.observe(stamp));
}

void Engine::Core::act_on(Clock::Verdict verdict) {
    using Verdict = Clock::Verdict;
    const bool was_wrong = verdict == Verdict::refuted || verdict == Verdict::repeated;
    for (auto late = _late_packets.rbegin(); late != _late_packets.rend(); ++late)
        if (const Slot slot = _flows.find(late->flow);
            slot != no_slot && (was_wrong || late->awaits_confirmation))
            _flows[slot].last_time = late->previous_time;
    if (verdict != Verdict::none)
        _late_packets.clear();
    if (was_wrong)
        _alarms.withdraw_leads();
    else if (verdict == Verdict::confirmed)
        _alarms.keep_leads();

    _alarms.set_lead(_lead = 0);
    move_clock();
    _alarms.set_lead(_lead = _timeline.lead());
    if (verdict == Verdict::refuted && (!_options.follower || _options.thread == 0))
        _events.emit_stray_error(Anomaly::clock_jump, stamp(), nullptr);
}

/// Decides whether a flow goes on with a packet whose timestamp is past the flow's deadline.
[[gnu::noinline]] Slot Engine::Core::judge_late_packet(Slot slot, Time time, const Packet *packet) {
    FlowRecord &flow = _flows[slot];
    const bool is_unconfirmed = _lead != 0;
    const bool is_kept = time < _expiry.final_deadline(flow) ||
                         (is_unconfirmed && (flow.blocked || must_be_kept(flow)));
    if (!is_kept && !(packet && has_wrong_stamp(slot, *packet))) {
        end_flow(slot, EndReason::timeout);
        return no_slot;
    }
    if (is_unconfirmed)
        _late_packets.push_back(
            {id_of(flow, slot), flow.last_time, !is_kept && flow.phase != Phase::fresh});
    _expiry.wake(slot);
    return slot;
}

/// Whether this packet, or the flow's previous one, seems to have a wrong timestamp. Had the clock
/// confirmed so long a pause, the flow would already have expired. Each flow is given this benefit
/// of the doubt only once for each jump.
bool Engine::Core::has_wrong_stamp(Slot slot, const Packet &packet) const {
    const FlowRecord &flow = _flows[slot];
    if (!flow.tracked || packet.frame.time - flow.last_time < implausible_pause ||
        _timeline.is_behind())
        return false;
    const TcpHeader header{packet.transport};
    if (header.has(tcp_flag::syn) && !header.has(tcp_flag::ack))
        return false;
    return std::none_of(_late_packets.begin(), _late_packets.end(),
                        [&](const LatePacket &late) { return late.flow == id_of(flow, slot); });
}

void Engine::Core::run_timers(Time now) {
    const bool is_tick = now >= _next_sweep;
    // The clock stops at each alarm and expires flows first, so that a flow which timed out before
    // its alarm gets no event from it.
    while (_alarms.next() <= now) {
        sweep(_alarms.next(), now);
        if (_alarms.next() <= _clock)
            ring(_alarms.pop(), now);
    }
    sweep(now, now);
    if (is_tick)
        _events.tick(stamp(), false);
}

// What expires is stamped `now`, so that no record depends on another flow's alarms.
void Engine::Core::sweep(Time until, Time now) {
    _clock = until = std::max(_clock, until);
    if (until < _next_sweep)
        return;
    const Expiry::Stamps stamps{_timeline.is_behind() ? never : stamp(), _timeline.newest_stamp()};
    _clock = std::max(until, now);
    // Holes that may never be filled must not crowd out those of active flows.
    const bool has_room = _reassembler.backlogs().memory() <= _reassembler.memory_limit() / 2;
    const std::vector<Slot> &due = _expiry.advance(until, stamps, has_room);
    for (size_t at = 0; at < due.size(); ++at) {
        prefetch_endings(due, at);
        dispose(due[at], EndReason::timeout);
    }
    if (_clock >= _decoder.next_expiry()) {
        _decoder.expire(_clock);
        report_fragment_losses();
    }
    if (_layers)
        _layers->expire(_clock);
    _clock = until;
    _next_sweep = _expiry.next_tick();
}

void Engine::Core::ring(Alarms::Alarm alarm, Time now) {
    const auto [kind, index] = alarm.purpose;
    if (kind == Alarms::Purpose::end)
        return end_flow(alarm.slot, EndReason::forced);
    PacketContext context{_flows[alarm.slot], alarm.slot, stamp()};
    if (kind == Alarms::Purpose::hole)
        _tcp.on_alarm(context, static_cast<Direction>(index));
    else
        _events.emit_timer(context, index, now);
    if (context.flow.ignored && context.flow.has_streams())
        _tcp.discard(context.flow);
    if (_layers)
        _layers->process_released();
}

Time Engine::Core::next_timer() const {
    return _alarms.next() >= never ? never : _timeline.stamp_at(_alarms.next());
}

} // namespace weir::engine
