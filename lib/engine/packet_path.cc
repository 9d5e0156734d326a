#include "engine/core.hh"

namespace weir {

void Engine::Core::process_slice(const Frame *frames, Outcome *outcomes, size_t count) {
    std::array<Packet, slice_size> packets;
    std::array<Decoded, slice_size> decoded;
    std::array<uint32_t, slice_size> hashes;

    // These passes change no state: they only start the misses that the last one would wait for.
    for (size_t i = 0; i < count; ++i) {
        packets[i].frame = frames[i];
        decoded[i] = _decoder.decode(packets[i]);
    }
    for (size_t i = 0; i < count; ++i) {
        hashes[i] = decoded[i] == Decoded::flow ? _flows.hash(packets[i].key) : FlowIndex::occupied;
        _flows.prefetch_bucket(hashes[i]);
    }
    for (size_t i = 0; i < count; ++i)
        _flows.prefetch_flow(hashes[i]);

    for (size_t i = 0; i < count; ++i) {
        outcomes[i] = process(packets[i], decoded[i], hashes[i]);
        _counters.dropped += outcomes[i].drop;
    }
}

inline Outcome Engine::Core::process(Packet &packet, Decoded decoded, uint32_t hash) {
    advance(packet.frame.time);
    ++_counters.packets;
    if (decoded == Decoded::fragment) {
        decoded = _decoder.defragment(packet, _clock);
        report_fragment_losses();
        if (decoded == Decoded::flow)
            hash = _flows.hash(packet.key);
    }
    return decoded == Decoded::flow ? process_in_flow(packet, hash)
                                    : process_orphan(packet, decoded);
}

Outcome Engine::Core::process_orphan(const Packet &packet, Decoded decoded) {
    ++(decoded == Decoded::fragment ? _counters.fragments : _counters.orphans);
    // ARP and its like are no fault.
    if (packet.anomaly == Anomaly::not_ip)
        ++_counters.anomalies[static_cast<size_t>(Anomaly::not_ip)];
    else if (packet.anomaly != Anomaly::none)
        _events.emit_stray_error(packet.anomaly, packet.frame.time, &packet);
    Outcome outcome;
    outcome.drop = _events.emit_orphan(packet);
    return outcome;
}

inline Outcome Engine::Core::process_in_flow(const Packet &packet, uint32_t hash) {
    Slot slot = _flows.find(packet.key, hash);
    if (slot != no_slot && packet.frame.time >= _expiry.deadline(_flows[slot])) {
        end_flow(slot, EndReason::timeout);
        slot = no_slot;
    }
    if (slot == no_slot)
        return follow(start_flow(packet, hash), packet, Role::first);

    FlowRecord &flow = _flows[slot];
    if (!flow.tracked || flow.blocked || is_corrupt(packet))
        return follow(slot, packet, Role::counted);

    const Segment segment(packet);
    if (!flow.has_suspect && packet.anomaly == Anomaly::none &&
        _tcp.predicts(flow, flow.direction_of(packet), segment)) {
        Visit visit = count(slot, packet);
        _tcp.follow_predicted(visit, segment);
        return conclude_visit(visit);
    }
    return follow_unusual(slot, packet, segment);
}

Outcome Engine::Core::follow_unusual(Slot slot, const Packet &packet, const Segment &segment) {
    FlowRecord &flow = _flows[slot];
    const Fit fit = Connection(flow, flow.direction_of(packet)).fit(segment);
    if (flow.has_suspect) {
        const Packet &suspect = _suspects.of(slot).packet;
        const bool same_sender = suspect.sender == packet.sender;
        if (fit != Fit::belongs && confirms(Segment(suspect), segment, same_sender))
            return follow_unusual(promote_suspect(slot), packet, segment);
        if (fit == Fit::belongs && same_sender && segment.length != 0)
            _suspects.take(flow, slot);
    }
    if (fit == Fit::belongs)
        return follow(slot, packet, Role::segment);

    const bool may_start = segment.has(tcp_flag::syn) || segment.length != 0;
    if (fit == Fit::suspect && (!may_start || _suspects.has_room(flow))) {
        if (may_start)
            _suspects.keep(flow, slot, packet);
        return follow(slot, packet, Role::out_of_window);
    }
    const uint32_t hash = flow.hash;
    end_flow(slot, EndReason::tcp_reuse);
    return follow(start_flow(packet, hash), packet, Role::first);
}

/// Ends a flow as it was before its suspect segment, and starts the next one with that segment.
Slot Engine::Core::promote_suspect(Slot slot) {
    FlowRecord &old = _flows[slot];
    const Suspect suspect = _suspects.take(old, slot);
    const Packet &packet = suspect.packet;
    old.packets[old.direction_of(packet)] -= packet.frames;
    old.bytes[old.direction_of(packet)] -= packet.frame_bytes;
    if (old.last_time == packet.frame.time)
        old.last_time = suspect.previous_time;

    const uint32_t hash = old.hash;
    end_flow(slot, EndReason::tcp_reuse);
    slot = start_flow(packet, hash);
    follow(slot, packet, Role::first);
    return slot;
}

inline Visit Engine::Core::count(Slot slot, const Packet &packet) {
    FlowRecord &flow = _flows[slot];
    const Direction direction = flow.direction_of(packet);
    flow.packets[direction] += packet.frames;
    flow.bytes[direction] += packet.frame_bytes;
    flow.last_time = std::max(flow.last_time, packet.frame.time);
    _expiry.touch(flow);
    return {flow, slot, packet.frame.time, &packet, direction, flow.blocked};
}

Outcome Engine::Core::follow(Slot slot, const Packet &packet, Role role) {
    Visit visit = count(slot, packet);
    FlowRecord &flow = visit.flow;
    const Phase phase = flow.phase;
    const bool is_first = role == Role::first;
    const Anomaly anomaly = role == Role::out_of_window ? Anomaly::out_of_window : packet.anomaly;

    if (!is_first && anomaly != Anomaly::none)
        _events.emit_error(visit, anomaly, visit.direction);
    if (flow.tracked && !flow.blocked &&
        (role == Role::segment || (is_first && !is_corrupt(packet))))
        _tcp.follow(visit, Segment(packet), is_first);
    else
        follow_datagram(visit, is_first);
    // Nothing about a flow comes before its `start`.
    if (is_first && anomaly != Anomaly::none)
        _events.emit_error(visit, anomaly, visit.direction);

    if (is_first)
        _expiry.add(slot);
    else if (flow.phase != phase && flow.tracked)
        _expiry.hasten(slot, phase);
    Outcome outcome = conclude_visit(visit);
    outcome.first = is_first;
    outcome.last = flow.phase == Phase::closed && phase != Phase::closed;
    if (_tcp.hog())
        relieve_memory();
    return outcome;
}

void Engine::Core::follow_datagram(Visit &visit, bool is_first) {
    FlowRecord &flow = visit.flow;
    const Packet &packet = *visit.packet;
    if (!flow.tracked && flow.packets[visit.direction] == packet.frames) {
        if (flow.key.is_icmp())
            flow.icmp[visit.direction] = {packet.transport[0], packet.transport[1]};
        if (!is_first)
            flow.phase = Phase::established;
    }
    _events.emit(visit, EventKind::packet, Hook::sender);
    if (is_first)
        _events.emit(visit, EventKind::start, Hook::sender);
    if (!visit.drop)
        _events.emit(visit, EventKind::packet, Hook::receiver);
}

inline Outcome Engine::Core::conclude_visit(Visit &visit) {
    FlowRecord &flow = visit.flow;
    if (flow.ignored && flow.tracked)
        _tcp.discard(flow);
    Outcome outcome;
    outcome.flow = id_of(flow, visit.slot);
    outcome.serial = static_cast<uint32_t>(flow.serial);
    outcome.direction = visit.direction;
    outcome.paint = flow.paint;
    outcome.in_flow = true;
    outcome.painted = flow.painted;
    outcome.drop = visit.drop;
    return outcome;
}

} // namespace weir
