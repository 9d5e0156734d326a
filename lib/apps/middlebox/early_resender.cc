#include "apps/middlebox/early_resender.hh"

namespace weir::apps::middlebox {

EarlyResender::EarlyResender(const HalfbackOptions &settings, const Options &options,
                             HalfbackCounters &counters)
    : _settings(settings), _counters(counters), _progress(options.flows.capacity),
      _waiting(options.flows.capacity) {
    _settings.memory /= options.threads;
}

void EarlyResender::handle(const Event &event, Control &control) {
    if (control.dropping()) // only a blocked flow is dropped this late
        return control.unsubscribe(control.self());
    if (event.kind == EventKind::timer) {
        for (Copies &copies : _waiting[event.slot])
            while (!copies.empty())
                resend(copies, copies.begin(), control);
        return _waiting.erase(event.slot);
    }
    if (!is_short_and_open(event))
        return control.unsubscribe(control.self());
    answer(event, control);
    keep(event, control);
}

bool EarlyResender::is_short_and_open(const Event &event) {
    const Flow &flow = *event.flow;
    // A midstream connection may be of any length, so it does not count as short.
    if (!flow.tracked || (flow.tcp[to_server].flags & tcp_flag::syn) == 0)
        return false;
    if (flow.tcp[event.direction].length() > _settings.threshold) {
        ++_counters.long_flows;
        return false;
    }
    return std::min(flow.tcp[to_server].state, flow.tcp[to_client].state) < TcpState::time_wait;
}

void EarlyResender::keep(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    const Bytes frame = packet.frame.bytes;
    const TcpHeader header{packet.transport};
    // A SYN counts as a byte, and its loss costs the most: a whole second.
    const Seq end = header.seq() + packet.payload_length + header.has(tcp_flag::syn);
    Progress &progress = _progress[event.slot][event.direction];
    const bool is_new = !progress.started || end - progress.copied > 0;
    const bool is_whole = packet.frames == 1 && frame.size == packet.frame.wire_length;
    const bool fits = end - event.flow->tcp[event.direction].highest <= 0;
    if (end == header.seq() || header.has(tcp_flag::rst) || !is_new || !is_whole || !fits)
        return;
    progress = {end, true};

    if (_counters.memory + memory_of(frame.size) > _settings.memory) {
        ++_counters.skipped;
        return;
    }
    if (!_waiting.find(event.slot))
        control.set_timer(_settings.wait);
    _waiting[event.slot][event.direction].push_back(
        {end, packet.frame.link, {frame.begin(), frame.end()}});
    _counters.memory += memory_of(frame.size);
}

void EarlyResender::answer(const Event &event, Control &control) {
    const TcpHeader header{event.packet->transport};
    auto *waiting = _waiting.find(event.slot);
    if (!waiting || !header.has(tcp_flag::ack))
        return;
    Copies &copies = (*waiting)[opposite(event.direction)];
    while (!copies.empty() && header.ack() - copies.front().end >= 0)
        discard(copies, copies.begin());
    if (!copies.empty())
        resend(copies, std::prev(copies.end()), control);
}

void EarlyResender::resend(Copies &copies, Copies::iterator copy, Control &control) {
    control.send({view(copy->frame), 0, static_cast<uint32_t>(copy->frame.size()), copy->link});
    ++_counters.resent;
    discard(copies, copy);
}

void EarlyResender::discard(Copies &copies, Copies::iterator copy) {
    _counters.memory -= memory_of(copy->frame.size());
    copies.erase(copy);
}

/// With the list's node and the allocator's headers.
uint64_t EarlyResender::memory_of(size_t frame_size) {
    return frame_size + sizeof(Copy) + 48;
}

void EarlyResender::forget(uint32_t slot) {
    if (auto *waiting = _waiting.find(slot))
        for (Copies &copies : *waiting)
            while (!copies.empty())
                discard(copies, copies.begin());
    _waiting.erase(slot);
    _progress[slot] = {};
}

} // namespace weir::apps::middlebox
