#include "engine/event/datagram.hh"
#include "engine/layers/runtime.hh"

namespace weir::engine {

/// Whether the packet's receiver has sent a FIN, so that this packet is likely to close a stream.
static bool may_acknowledge_fin(const Flow &flow, const Packet &packet) {
    return (flow.tcp[opposite(flow.direction_of(packet))].flags & tcp_flag::fin) != 0;
}

void Engine::Core::process(const Frame *frames, Outcome *outcomes, size_t count) {
    if (_layers && _options.stack->look_ahead)
        return _layers->process(frames, outcomes, count);
    process_decoded(frames, outcomes, count);
}

// Only the pipeline's last stage changes state. The earlier stages decode and prefetch, so it does
// not matter if a flow is created in between.
[[gnu::flatten]] void Engine::Core::process_decoded(const Frame *frames, Outcome *outcomes,
                                                    size_t count) {
    _pipeline.run(count, [&](const auto &newest, const auto &middle, const auto &oldest) {
        newest([&](InFlight &next, size_t i) { next.packet.frame = frames[i]; });
        newest([&](InFlight &next, size_t) { next.decoded = _decoder.decode(next.packet); });
        newest([&](InFlight &next, size_t) { next.hash = _flows.hash(next.packet.key); });
        newest([&](InFlight &next, size_t) { _flows.prefetch_bucket(next.hash); });
        middle([&](InFlight &next, size_t) { next.guess = _flows.guess(next.hash); });
        middle([&](InFlight &next, size_t) {
            _flows.prefetch(next.guess);
            _events.prefetch(next.guess);
            _tcp.prefetch(next.guess);
        });
        oldest([&](InFlight &next, size_t i) {
            advance_to_packet(next.packet.frame.time);
            process(next, outcomes[i]);
            tally(outcomes[i]);
        });
        // The middle group's flows have reached the cache while the oldest group was processed.
        if (_events.has_hot_states())
            middle([&](InFlight &next, size_t) {
                if (next.decoded != Decoded::flow)
                    return;
                const FlowRecord &flow = _flows[next.guess];
                if (!next.packet.payload.empty())
                    _events.expect_data(next.guess, flow.direction_of(next.packet));
                else if (flow.tracked && may_acknowledge_fin(flow, next.packet))
                    _events.expect_data(next.guess, opposite(flow.direction_of(next.packet)));
            });
    });
}

// The pipeline fetches each flow through its binding, and so hashes only the first packet's key.
[[gnu::flatten]] void Engine::Core::process(const Frame *frames, const Classification *known,
                                            Outcome *outcomes, size_t count) {
    if (_layers)
        return process(frames, outcomes, count);
    _pipeline.run(count, [&](const auto &newest, const auto &middle, const auto &oldest) {
        newest([&](InFlight &next, size_t i) { next.packet.frame = frames[i]; });
        newest([&](InFlight &next, size_t) { next.decoded = _decoder.decode(next.packet); });
        newest([&](InFlight &, size_t i) { prefetch_line(&binding_of(known[i].flow)); });
        middle([&](InFlight &, size_t i) {
            const Slot slot = slot_of(binding_of(known[i].flow).own);
            _flows.prefetch(slot);
            _events.prefetch(slot);
            _tcp.prefetch(slot);
        });
        oldest([&](InFlight &next, size_t i) {
            advance_to_packet(next.packet.frame.time);
            const Slot slot = known[i].flow_id == 0 ? no_slot : bound_slot(known[i].flow);
            const bool is_found =
                slot != no_slot && !_flows.is_retired(slot) && _flows[slot].key == next.packet.key;
            next.guess = is_found ? slot : 0;
            next.hash = is_found ? _flows[slot].hash : _flows.hash(next.packet.key);
            if (is_found)
                _events.label_as(_flows[slot], slot, known[i].app_proto, known[i].former_app_proto);
            _arrival = slot == no_slot && known[i].flow_id != 0 ? &known[i] : nullptr;
            process(next, outcomes[i]);
            if (_arrival && outcomes[i].in_flow)
                bind(slot_of(outcomes[i].flow));
            _arrival = nullptr;
            tally(outcomes[i]);
        });
    });
}

inline void Engine::Core::process(InFlight &next, Outcome &outcome) {
    auto &[packet, hash, guess, decoded] = next;
    const bool is_piece = decoded == Decoded::fragment;
    if (is_piece) {
        _decoder.expire(_clock);
        decoded = _decoder.defragment(packet, _clock + _lead);
        report_fragment_losses();
        // If the fragments conflict or are damaged, the receiver may reassemble them differently.
        if (_options.flows.forwarding && packet.anomaly != Anomaly::none)
            decoded = Decoded::orphan;
        hash = _flows.hash(packet.key);
    } else if (decoded == Decoded::flow && packet.tunnels != 0) {
        _decoder.find_outers(packet);
    }
    if (decoded == Decoded::flow && _tenants.concerns(packet))
        hash = _tenants.assign(packet, hash);
    outcome = {};
    if (decoded != Decoded::flow)
        outcome.drop = process_orphan(packet, decoded);
    else if (_layers)
        _layers->process_datagram(packet, outcome);
    else
        process_in_flow(packet, hash, guess, outcome);
    // The receiver already has the other fragments, so a resent copy of this one must not pass.
    if (is_piece && outcome.drop && _options.flows.forwarding)
        _decoder.block_last_datagram(_clock + _lead);
    if (decoded == Decoded::fragment && packet.outer && !outcome.drop && _options.flows.forwarding)
        process_outers(packet, outcome);
    if (packet.more_subframes)
        process_next_subframe(packet.frame, outcome);
}

[[gnu::noinline]] void Engine::Core::process_next_subframe(Frame frame, Outcome &outcome) {
    ++frame.subframe;
    Outcome later;
    process_frame(frame, later);
    outcome.drop = outcome.drop || later.drop;
}

/// Processes the UDP datagrams of the tunnels around a stored fragment, each in its own flow. The
/// fragment has no flow yet in which their bytes could be inspected, and their receiver may be an
/// ordinary program that reads them whole.
[[gnu::noinline]] void Engine::Core::process_outers(const Packet &piece, Outcome &outcome) {
    for (const Packet *outer = piece.outer; outer && !outcome.drop; outer = outer->outer) {
        if (outer->key.protocol != protocol::udp)
            continue;
        Packet datagram = *outer;
        Outcome own;
        process_inner(datagram, own);
        outcome.drop = own.drop;
    }
}

void Engine::Core::process_frame(const Frame &frame, Outcome &outcome) {
    InFlight next{};
    next.packet.frame = frame;
    next.decoded = _decoder.decode(next.packet);
    process(next, outcome);
}

void Engine::Core::process_inner(Packet &packet, Outcome &outcome) {
    const uint32_t hash = _flows.hash(packet.key);
    process_in_flow(packet, hash, _flows.guess(hash), outcome);
}

[[gnu::noinline]] bool Engine::Core::process_orphan(const Packet &packet, Decoded decoded) {
    ++(decoded == Decoded::fragment ? _counters.fragments : _counters.orphans);
    if (decoded != Decoded::fragment)
        _counters.bytes += packet.frame.wire_length;
    if (packet.anomaly == Anomaly::not_ip)
        ++_counters.anomalies[static_cast<size_t>(Anomaly::not_ip)];
    if (packet.anomaly == Anomaly::unknown_link)
        _unknown_links.insert(packet.frame.link);
    return _events.emit_orphan(packet);
}

void Engine::Core::report_dropped(const Frame &frame, Anomaly reason) {
    Packet packet{};
    packet.frame = frame;
    FragmentInfo fragment_info;
    Decoded decoded = _decoder.decode(packet);
    if (decoded == Decoded::fragment)
        decoded = _decoder.fragment_info(packet, fragment_info);
    _events.emit_dropped(reason, frame.time, decoded == Decoded::orphan ? nullptr : &packet);
}

bool Engine::Core::process_unclaimed(Packet &packet, bool is_stored) {
    ++(is_stored ? _counters.fragments : _counters.orphans);
    // Subscribers may read the addresses of a stored fragment, but here those are unknown. So the
    // packet is marked as not IP.
    packet.anomaly = Anomaly::not_ip;
    return _events.emit_orphan(packet);
}

inline void Engine::Core::process_in_flow(Packet &packet, uint32_t hash, Slot guess,
                                          Outcome &outcome) {
    Slot slot = unless_overdue(_flows.find(packet.key, hash, guess), packet.frame.time, &packet);
    if (__builtin_expect(_arrival != nullptr, false))
        slot = make_way(slot, packet);
    if (slot == no_slot)
        return follow(start_flow(packet, hash), packet, Role::first, outcome);

    FlowRecord &flow = _flows[slot];
    if (!flow.tracked || is_corrupt(packet))
        return follow(slot, packet, Role::counted, outcome);

    const Segment segment(packet);
    if (!flow.has_reuse_candidate && !flow.blocked && packet.anomaly == Anomaly::none &&
        _tcp.predicts(flow, flow.direction_of(packet), segment)) {
        PacketContext context = count(slot, packet);
        _tcp.follow_predicted(context, segment);
        return finish_packet(context, outcome);
    }
    follow_unusual(slot, packet, outcome);
}

[[gnu::noinline]] void Engine::Core::follow(Slot slot, Packet &packet, Role role,
                                            Outcome &outcome) {
    PacketContext context = count(slot, packet);
    FlowRecord &flow = context.flow;
    const Phase phase = flow.phase;
    const bool is_first = role == Role::first;
    const Anomaly anomaly = judge(context, role);
    if (flow.tracked && (flow.reset || _events.needs(flow).sends))
        prepare_to_send(context, role);

    if (!is_first && anomaly != Anomaly::none)
        _events.emit_error(context, anomaly, context.direction);
    if (flow.tracked && !flow.blocked &&
        (role == Role::segment || (is_first && !is_corrupt(packet)))) {
        Segment segment(packet);
        // The payload of a possibly forged segment is inspected, but its ACK is not trusted.
        if (may_be_forged(slot, packet))
            segment.flags &= ~tcp_flag::ack;
        _tcp.follow(context, segment, is_first);
    } else {
        follow_datagram(context, is_first);
    }
    _tcp.normalize(context);
    // A first packet's error is raised only now, because `start` must come before it.
    if (is_first && anomaly != Anomaly::none)
        _events.emit_error(context, anomaly, context.direction);

    if (is_first)
        _expiry.add(slot);
    else if (flow.phase != phase && flow.tracked)
        _expiry.reschedule(slot);
    finish_packet(context, outcome);
    outcome.first = is_first;
    outcome.last = flow.phase == Phase::closed && phase != Phase::closed;
    if (_tcp.eviction_victim())
        reclaim_memory();
}

/// Sets the verdict that a packet has before any subscriber sees it, and returns what is wrong with it.
Anomaly Engine::Core::judge(PacketContext &context, Role role) {
    const Packet &packet = *context.packet;
    if (role == Role::out_of_window || role == Role::refused) {
        context.drop = context.drop || role == Role::refused;
        return Anomaly::out_of_window;
    }
    if (role == Role::reconnecting) {
        context.drop = false;
        return packet.anomaly;
    }
    if (resumes_lost_flow(context, role == Role::first))
        return Anomaly::flow_evicted;
    if (!_options.flows.forwarding || context.flow.ignored || context.drop)
        return packet.anomaly;
    // The TCP stage judges the segments of a stream that are cut short.
    const bool is_cut = !context.flow.tracked && packet.payload.size < packet.payload_length &&
                        _options.tcp && _options.tcp->reassemble;
    context.drop = is_cut || is_corrupt(packet);
    return is_cut ? Anomaly::truncated_payload : packet.anomaly;
}

void Engine::Core::prepare_to_send(PacketContext &context, Role role) {
    if (role == Role::first || role == Role::segment)
        _tx_queue.remember(context);
    // Answer each further packet of a reset flow with another RST. The first may have been lost, or
    // ignored because a loss that the chain did not see made its sequence number wrong.
    else if (context.flow.reset && role != Role::reconnecting &&
             !_tx_queue.answer_after_reset(context))
        _events.emit_error(context, Anomaly::cannot_send, context.direction);
}

void Engine::Core::follow_datagram(PacketContext &context, bool is_first) {
    FlowRecord &flow = context.flow;
    const Packet &packet = *context.packet;
    if (!flow.tracked && flow.packets[context.direction] == packet.frames) {
        if (flow.key.is_icmp())
            flow.icmp[context.direction] = {packet.transport[0], packet.transport[1]};
        if (!is_first)
            flow.phase = Phase::established;
    }
    _events.emit_arrival(context, is_first);
    if (!context.drop)
        _events.emit(context, EventKind::packet, Hook::receiver);
    if (!flow.tracked)
        emit_datagram(_events, context);
}

} // namespace weir::engine
