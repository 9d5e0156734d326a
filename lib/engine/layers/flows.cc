#include "engine/flow/roles.hh"
#include "engine/layers/runtime.hh"
#include "engine/layers/seal.hh"

namespace weir::engine {

using namespace layers;

Packet &Engine::Core::Layers::seal(Traversal &traversal, Entry &entry) {
    if (traversal.keyed)
        return *(entry.packet = &traversal.packet);
    Route route = traversal.route;
    if (entry.context) {
        // Whatever path the packet took, it goes by the addresses that its flow started with.
        const Flow &flow = entry.context->flow;
        readdress(route, flow.key, flow.client ^ entry.direction);
    }
    if (route.protocol != traversal.route.protocol || !is_datagram(route))
        rebuild_once(route);
    Packet &packet = *(entry.packet = &entry.own_packet);
    packet.frame = traversal.packet.frame;
    layers::seal(route, _core._options.decode.key_on_vlan, packet);
    return packet;
}

/// Rebuilds a datagram once for all the units in it. A copy for each unit would take quadratic time
/// and memory.
[[gnu::noinline]] void Engine::Core::Layers::rebuild_once(Route &route) {
    const auto [known, is_new] =
        _rebuilt.try_emplace({route.transport.data, route.transport.size, route.payload.bytes.data,
                              route.payload.length, route.ip_version, route.protocol},
                             route);
    Route &whole = known->second;
    if (is_new)
        rebuild(whole, _scratch);
    route.network = whole.network;
    route.transport = whole.transport;
    route.payload = whole.payload;
    route.ip_version = whole.ip_version;
    _needs_cleanup = true;
}

Engine::Core::Layers::Entry *Engine::Core::Layers::opened(Slot slot) {
    const uint32_t place = _data.header(slot).entry;
    return place == 0 ? nullptr : _entries[place - 1].get();
}

/// Binds `entry`, which must be the newest, to the flow. If the flow already has an entry, `entry`
/// is discarded and the existing one is returned.
Engine::Core::Layers::Entry &Engine::Core::Layers::open(Entry &entry, Slot slot,
                                                        Direction direction, Time time) {
    Entry *known = opened(slot);
    if (FlowRecord &flow = _core._flows[slot]; !known)
        return bind(entry, {flow, slot, time, nullptr, direction, flow.blocked});
    --_open;
    known->turn(direction);
    known->is_new = false;
    return *known;
}

[[gnu::flatten]] Instance *Engine::Core::Layers::find(Traversal &traversal, LayerId layer) {
    if (_closing)
        return nullptr;
    Entry &entry = new_entry();
    const Packet &packet = seal(traversal, entry);
    const uint32_t hash = traversal.keyed ? traversal.hash : hash_of(packet.key, layer);
    const Slot slot = _core.unless_overdue(
        _core._flows.find(packet.key, hash, traversal.keyed ? traversal.guess : 0),
        packet.frame.time);
    if (slot == no_slot) {
        --_open;
        return nullptr;
    }
    if (is_guarded(slot))
        return open_guarded(entry, slot);
    return &open(entry, slot, _core._flows[slot].direction_of(packet), packet.frame.time);
}

/// Whether the engine, and not the layer, decides which segments belong to this TCP connection and
/// where its streams start. The rules are those of the built-in TCP, in core/port_reuse.cc.
inline bool Engine::Core::Layers::is_guarded(Slot slot) {
    const FlowRecord &flow = _core._flows[slot];
    if (!_core._options.flows.forwarding || !flow.tracked)
        return false;
    if (!_data.header(slot).follows_tcp)
        return flow.blocked && !flow.tcp[to_server].anchored && !flow.tcp[to_client].anchored;
    return flow.blocked || _core._tcp.verifies(flow);
}

/// Returns null if the packet ends the flow, so that the layer starts the next one.
[[gnu::noinline]] Instance *Engine::Core::Layers::open_guarded(Entry &entry, Slot slot) {
    const Packet &packet = *entry.packet;
    const FlowRecord &flow = _core._flows[slot];
    if (_core.confirms_opening(slot, packet)) {
        --_open;
        _opening = _core.end_before_candidate(slot);
        _needs_cleanup = true;
        return nullptr;
    }
    const Role role =
        flow.blocked ? _core.role_in_blocked(slot, packet) : _core.role_in_verified(slot, packet);
    if (role == Role::first) {
        --_open;
        _core.end_flow(slot, EndReason::tcp_reuse);
        return nullptr;
    }
    Entry &result = open(entry, slot, flow.direction_of(packet), packet.frame.time);
    result.role = role;
    return &result;
}

/// Counts, in a new flow, the SYN that the previous flow on these ports kept as its reuse
/// candidate. The SYN's payload was not forwarded, and is left out.
[[gnu::noinline]] void Engine::Core::Layers::inherit_opening(FlowRecord &flow) {
    if (const Packet &syn = _opening->packet; syn.key == flow.key) {
        flow.client = syn.sender;
        flow.packets[to_server] += syn.frames;
        flow.bytes[to_server] += syn.frame_bytes;
        flow.tcp[to_server].flags |= tcp_flag::syn;
    }
    _opening.reset();
}

/// For a segment that must leave its connection as it is.
[[gnu::noinline]] void Engine::Core::Layers::bypass_layer(PacketContext &context, Role role) {
    context.drop = role == Role::refused || (context.drop && role != Role::reconnecting);
    if (context.packet && context.flow.reset)
        _core.prepare_to_send(context, role);
    if (role == Role::refused || role == Role::out_of_window)
        _core._events.emit_error(context, Anomaly::out_of_window, context.direction);
    if (!context.packet)
        return;
    _core._events.emit_arrival(context, false);
    if (!context.drop)
        _core._events.emit(context, EventKind::packet, Hook::receiver);
    _core._tcp.normalize(context);
    if (!context.drop)
        _core.withhold_payload(*context.packet, role);
}

Instance *Engine::Core::Layers::find(Traversal &traversal, const Key &key, size_t stem) {
    const Names::Target *found = stem == 0 ? _names.find(key) : _names.find_prefix(key, stem);
    if (!found || _closing)
        return nullptr;
    const auto [owner, direction] = *found;
    const Time time = traversal.packet.frame.time;
    if (_core.unless_overdue(owner, time) == no_slot)
        return nullptr;
    return &open(new_entry(), owner, direction, time);
}

Instance *Engine::Core::Layers::create(Traversal &traversal, LayerId layer, bool by_route,
                                       uint64_t from_server) {
    if (_closing)
        return nullptr;
    Entry &entry = new_entry();
    const Packet &packet = seal(traversal, entry);
    // Any number of named flows may have one key, so each takes a hash of its own.
    constexpr uint32_t golden_ratio = 0x9e3779b1;
    const uint32_t hash = traversal.keyed ? traversal.hash : hash_of(packet.key, layer);
    const uint32_t scatter = by_route ? 0 : ++_named_flows * golden_ratio & ~FlowIndex::occupied;
    const uint8_t client =
        from_server == guess_role ? client_end(packet) : packet.sender ^ from_server;

    const Slot slot = _core.add_flow(packet, hash ^ scatter, client);
    FlowRecord &flow = _core._flows[slot];
    const LayerInfo &info = _stack.layers[layer];
    flow.generated = true;
    flow.tracked = by_route && info.has_sequence && packet.key.protocol == protocol::tcp;
    if (!flow.tracked) // a TCP connection has the ID that the built-in stack would give it
        _core._ids.set_apart(slot, flow, layer, !by_route);
    if (_opening)
        inherit_opening(flow);
    FlowHeader header{}; // stored whole, since reading a fresh page first would fault twice
    header.touched = true;
    header.sets_phase = info.sets_phase;
    _data.header(slot) = header;
    _data.prefetch(slot + 1); // the next flow's, while the table grows
    _core._events.attach_subscribers(flow, slot, packet);
    _core._expiry.touch(flow);
    _core._expiry.add(slot);
    entry.is_new = true;
    return &open(entry, slot, flow.direction_of(packet), packet.frame.time);
}

Instance *Engine::Core::Layers::retire(Traversal &traversal, Instance &flow) {
    const Entry &entry = entry_of(flow);
    const PacketContext &context = *entry.context;
    if (context.flow.blocked || is_guarded(context.slot))
        return &flow;
    // Inline, a sender must not end its own connection in the middle of a match.
    if (_core._options.flows.forwarding && _core._tcp.verifies(context.flow) &&
        !is_disposable(context.flow) && entry.packet) {
        const TcpHeader header{entry.packet->transport};
        if (!header.has(tcp_flag::syn) || !header.has(tcp_flag::ack))
            return &flow;
    }
    if (traversal.entered && entry.packet) { // undo `enter_quietly`: the packet is the next flow's
        context.flow.packets[context.direction] -= entry.packet->frames;
        context.flow.bytes[context.direction] -= entry.packet->frame_bytes;
        context.flow.last_time = entry.time_before;
        context.flow.tcp[context.direction].flags = entry.flags_before;
        traversal.entered = _innermost = nullptr;
    }
    _core.end_flow(context.slot, EndReason::tcp_reuse);
    return nullptr;
}

bool Engine::Core::Layers::name(Instance &flow, const Key &key, Direction direction) {
    if (!entry_of(flow).context)
        return false;
    PacketContext &context = *entry_of(flow).context;
    if (const Names::Target *known = _names.find(key)) {
        if (known->owner == context.slot)
            return false;
        _names.remove(key, _data.header(known->owner).newest_name);
    }
    _names.add(key, {context.slot, direction}, _data.header(context.slot).newest_name);
    if (key.overflowed)
        _core._events.emit_error(context, Anomaly::message_limit, context.direction);
    return true;
}

[[gnu::flatten]] bool Engine::Core::Layers::enter(Traversal &traversal, Instance &instance) {
    Entry &entry = entry_of(instance);
    PacketContext &context = *entry.context;
    FlowRecord &flow = context.flow;
    if (!entry.packet)
        seal(traversal, entry);
    traversal.keyed = false;
    entry.depth = traversal.route.depth;
    _innermost = &entry;
    const Role role = std::exchange(entry.role, Role::segment);
    if (std::exchange(entry.counted, true)) {
        _core._events.emit_postponed(context);
        // If a packet holds several segments of one flow, only the first may bypass the layer.
        if (role != Role::segment && !std::exchange(context.drop, true))
            _core._events.emit_error(context, Anomaly::out_of_window, context.direction);
        return !(entry.stopped = context.drop);
    }

    entry.packet->sender = flow.client ^ entry.direction;
    _core.count(context.slot, *entry.packet);
    // Bytes that a timer released have no packet of their own.
    context.packet = traversal.route.frames != 0 || entry.is_new ? entry.packet : nullptr;
    if (role != Role::segment) {
        bypass_layer(context, role);
        entry.stopped = true;
        return false;
    }
    const bool is_resumed = context.packet && _core.resumes_lost_flow(context, entry.is_new);
    if (flow.tracked)
        note_tcp_segment(context, *entry.packet);
    if (flow.phase == Phase::fresh && !_data.header(context.slot).sets_phase &&
        flow.packets[opposite(entry.direction)] != 0)
        set_phase(entry, Phase::established);

    if (context.packet) {
        _core._events.emit_arrival(context, entry.is_new);
        if (!context.drop)
            _core._events.emit(context, EventKind::packet, Hook::receiver);
    }
    if (is_resumed)
        _core._events.emit_error(context, Anomaly::flow_evicted, context.direction);
    return !(entry.stopped = context.drop);
}

/// What logs and resets need to know of a TCP segment, whoever follows its connection.
inline void Engine::Core::Layers::note_tcp_segment(PacketContext &context, const Packet &packet) {
    TcpEnd &sender = context.flow.tcp[context.direction];
    sender.flags |= TcpHeader{packet.transport}.flags();
    if (!context.packet || (!context.flow.reset && !_core._events.needs(context.flow).sends))
        return;
    const Segment segment(packet);
    context.awaited =
        sender.anchored && !segment.has(tcp_flag::syn) ? next_awaited(sender) : segment.first;
    _core.prepare_to_send(context, context.flow.blocked ? Role::counted : Role::segment);
}

void Engine::Core::Layers::set_phase(Entry &entry, Phase phase) {
    FlowRecord &flow = entry.context->flow;
    // A hole may keep a layer from ever seeing that both ends have finished.
    if (flow.tcp[to_server].fin_seen && flow.tcp[to_client].fin_seen)
        phase = Phase::closed;
    const bool changes = flow.phase != phase;
    flow.phase = phase;
    if (flow.tracked) {
        static constexpr TcpState states[][2] = {{TcpState::syn_sent, TcpState::listen},
                                                 {TcpState::established, TcpState::established},
                                                 {TcpState::closed, TcpState::closed}};
        for (const Direction direction : {to_server, to_client})
            flow.tcp[direction].state = states[static_cast<size_t>(phase)][direction];
    }
    entry.closed = entry.closed || (changes && phase == Phase::closed);
    if (changes && !_closing) // an ending flow is in no timer wheel
        _core._expiry.reschedule(entry.context->slot);
}

[[gnu::flatten]] void Engine::Core::Layers::change_state(Instance &flow, Phase phase,
                                                         bool is_steady) {
    Entry &entry = entry_of(flow);
    if (!entry.context)
        return;
    _data.set_steady(entry.context->slot, is_steady);
    set_phase(entry, phase);
    _core._events.emit(*entry.context, EventKind::state, Hook::receiver);
    entry.stopped = entry.context->drop;
}

void Engine::Core::Layers::label(Instance &flow, std::string_view app_proto) {
    if (PacketContext *context = entry_of(flow).context; context && !context->flow.labelled)
        _core._events.label(context->flow, context->slot, app_proto);
}

void Engine::Core::Layers::forget(const PacketContext &context) {
    FlowHeader &header = _data.header(context.slot);
    if (Entry *entry = opened(context.slot)) {
        _drop |= entry->context->drop && entry->context->packet;
        entry->context = nullptr;
        entry->stopped = true;
    } else if (!header.touched) {
        return;
    }
    _names.remove_all(header.newest_name);
    if (_taps)
        for (const Direction direction : {to_server, to_client})
            _message_buffers.erase(stream_name(context.slot, direction));
    _data.clear(context.slot);
}

} // namespace weir::engine
