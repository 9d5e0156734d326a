#include "output/ipfix/meter.hh"

namespace weir::output::ipfix {
namespace {

Time deadline(Time from, Time timeout) {
    return timeout == 0 ? never : from + timeout;
}

/// Each fragment had an IP header, and in IPv6 a fragment header too.
uint64_t octets_of(const Packet &packet) {
    const uint64_t further = packet.frames - 1;
    if (further == 0)
        return packet.ip_length;
    return packet.ip_length + (packet.key.ip_version == 4 ? further * 20 : further * 48 + 8);
}

} // namespace

void Meter::handle(const Event &event, Control &control) {
    if (event.kind == EventKind::packet)
        return count(event, control);
    if (event.kind == EventKind::error)
        return note_stray(event);
    if (event.kind == EventKind::end)
        subtract_stray(event);
    if (_accounts[event.slot].usage.empty())
        return;
    if (event.kind == EventKind::timer)
        on_timer(event, control);
    else
        report(event, reason_at_end(event), control);
}

void Meter::count(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    Usage &usage = _accounts[event.slot].usage;
    if (usage.empty()) {
        usage.first = usage.last = event.time;
        wait(event, control);
    }
    usage.last = std::max(usage.last, event.time);
    usage.packets[event.direction] += packet.frames;
    _accounts[event.slot].packets[event.direction] += packet.frames;
    usage.octets[event.direction] += octets_of(packet);
    if (packet.key.protocol == protocol::tcp)
        usage.tcp_flags[event.direction] |= TcpHeader{packet.transport}.flags();
}

void Meter::note_stray(const Event &event) {
    if (event.anomaly == Anomaly::out_of_window &&
        (event.packet->payload_length != 0 ||
         TcpHeader{event.packet->transport}.has(tcp_flag::syn)))
        _accounts[event.slot].stray_octets = octets_of(*event.packet);
}

/// If an out-of-window segment turns out to start the next connection, the engine takes it from
/// this flow's counts and replays it in the new flow. Take it from this flow's usage too.
void Meter::subtract_stray(const Event &event) {
    auto &[usage, packets, stray_octets] = _accounts[event.slot];
    for (const Direction direction : {to_server, to_client}) {
        const uint32_t taken = packets[direction] - event.flow->packets[direction];
        if (taken != 0 && taken <= usage.packets[direction] &&
            stray_octets <= usage.octets[direction]) {
            usage.packets[direction] -= taken;
            usage.octets[direction] -= stray_octets;
        }
    }
}

// Packets do not restart the timer, so it may fire before the flow is idle.
void Meter::on_timer(const Event &event, Control &control) {
    const Usage &usage = _accounts[event.slot].usage;
    if (event.time >= deadline(usage.last, _timeouts.idle))
        report(event, Reason::idle, control);
    else if (event.time >= deadline(usage.first, _timeouts.active))
        report(event, Reason::active, control);
    else
        wait(event, control);
}

void Meter::wait(const Event &event, Control &control) {
    const Usage &usage = _accounts[event.slot].usage;
    const Time due =
        std::min(deadline(usage.first, _timeouts.active), deadline(usage.last, _timeouts.idle));
    if (due != never)
        control.set_timer(due - event.time);
}

Reason Meter::reason_at_end(const Event &event) const {
    switch (event.reason) {
    case EndReason::timeout:
        return event.time >= deadline(event.flow->first_time, _flow_lifetime) ? Reason::active
                                                                              : Reason::idle;
    case EndReason::forced:
        return Reason::lack_of_resources;
    case EndReason::tcp_reuse:
        return Reason::end_of_flow;
    default:
        return Reason::forced;
    }
}

void Meter::report(const Event &event, Reason reason, const Control &control) {
    if (event.flow->phase == Phase::closed)
        reason = Reason::end_of_flow;
    _stream.add({*event.flow, _accounts[event.slot].usage, reason, control.app_proto()},
                event.time);
    _accounts[event.slot].usage = {};
}

} // namespace weir::output::ipfix
