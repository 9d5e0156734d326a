#include "engine/event/datagram.hh"
#include "engine/layers/runtime.hh"
#include "engine/layers/seal.hh"

namespace weir::engine {

using namespace layers;

namespace {

bool wants_layer_events(const Plan &plan) {
    return std::any_of(plan.nodes().begin(), plan.nodes().end(), [](const Plan::Node &node) {
        return (node.subscription.events | node.subscription.also).meets(EventKind::layer);
    });
}

/// Whether a layer that reports this leaves the rest of its input unread.
bool stops_reading(Anomaly anomaly) {
    return anomaly == Anomaly::bad_message || anomaly == Anomaly::message_limit ||
           anomaly == Anomaly::truncated_header || anomaly == Anomaly::too_many_layers;
}

} // namespace

void Engine::Core::Layers::listen_for(const Plan &plan) {
    listening = wants_layer_events(plan);
}

Engine::Core::Layers::Layers(Core &core, const Plan &plan)
    : _core(core), _stack(*core._options.stack), _data(*core._layer_data),
      _names(core._options.flows.hash_seed), _assemblies(core._options, _stack.instance_size),
      _message_buffers(core._options.tcp.value_or(TcpOptions{}).memory) {
    listen_for(plan);
    keys_on_vlan = core._options.decode.key_on_vlan;
    _taps =
        _stack.read_stream || std::any_of(_stack.layers.begin(), _stack.layers.end(),
                                          [](const LayerInfo &layer) { return layer.assembles; });
    if (_taps)
        core._tcp.tap(*this);
}

[[gnu::flatten]] void Engine::Core::Layers::process(const Frame *frames, Outcome *outcomes,
                                                    size_t count) {
    const FlowTable &flows = _core._flows;
    _pipeline.run(count, [&](const auto &newest, const auto &middle, const auto &oldest) {
        newest([&](Traversal &traversal, size_t i) { traversal.packet.frame = frames[i]; });
        newest([&](Traversal &traversal, size_t) { _stack.look_ahead(traversal, *this); });
        newest([&](Traversal &traversal, size_t) {
            traversal.hash = hash_of(traversal.packet.key, traversal.resume);
        });
        newest([&](Traversal &traversal, size_t) { flows.prefetch_bucket(traversal.hash); });
        middle(
            [&](Traversal &traversal, size_t) { traversal.guess = flows.guess(traversal.hash); });
        middle([&](Traversal &traversal, size_t) {
            flows.prefetch(traversal.guess);
            // Prefetch slot 0 if the layer's data is not needed. That avoids an unpredictable
            // branch.
            const bool needs_layer = !(traversal.plain & _data.is_steady(traversal.guess));
            _data.prefetch(traversal.guess * needs_layer);
        });
        oldest([&](Traversal &traversal, size_t i) {
            _core.advance_to_packet(traversal.packet.frame.time);
            process(traversal, outcomes[i]);
            _core.tally(outcomes[i]);
        });
    });
}

/// Whether it belongs to the flow that was guessed, and no subscriber wants to see it as a packet.
inline bool Engine::Core::Layers::is_quiet(const Traversal &traversal) const {
    const FlowRecord &flow = _core._flows[traversal.guess];
    return traversal.keyed &&
           _core._flows.holds(traversal.guess, traversal.packet.key, traversal.hash) &&
           !flow.blocked && traversal.packet.frame.time < _core._expiry.deadline(flow) &&
           !_core._events.needs(flow).every_packet &&
           (flow.phase == Phase::established || _core._lost->empty()) &&
           (flow.phase != Phase::fresh || _data.header(traversal.guess).sets_phase);
}

/// Takes the built-in TCP's fast path, if the stack's compiler has shown that the layer would do
/// nothing more with this packet. Returns whether it did.
inline bool Engine::Core::Layers::follow_steady(Traversal &traversal, Outcome &outcome) {
    Packet &packet = traversal.packet;
    FlowRecord &flow = _core._flows[traversal.guess];
    Segment segment;
    segment.first = Seq(traversal.meta);
    segment.ack = Seq(traversal.ack);
    segment.length = packet.payload_length;
    segment.flags = tcp_flag::ack;
    assign(segment.payload, packet.payload);
    if (!traversal.plain || !_data.is_steady(traversal.guess) || !flow.tracked ||
        flow.tcp[to_server].fin_seen || flow.tcp[to_client].fin_seen ||
        !_core._tcp.is_next(flow, flow.direction_of(packet), segment))
        return false;
    PacketContext context = _core.count(traversal.guess, packet);
    segment.flags = TcpHeader{packet.transport}.flags();
    _core._tcp.follow_predicted(context, segment);
    _core.finish_packet(context, outcome);
    return true;
}

/// Has the effect of `find` and `enter`, for a packet that `is_quiet` accepts.
inline Instance *Engine::Core::Layers::enter_quietly(Traversal &traversal) {
    Packet &packet = traversal.packet;
    FlowRecord &flow = _core._flows[traversal.guess];
    const Time time_before = flow.last_time;
    const PacketContext context = _core.count(traversal.guess, packet);
    const Direction direction = context.direction;
    Entry &entry = bind(new_entry(), context);
    entry.time_before = time_before;
    entry.packet = &packet;
    entry.depth = traversal.route.depth;
    entry.counted = true;
    entry.flags_before = flow.tcp[direction].flags;
    if (flow.tracked)
        flow.tcp[direction].flags |= TcpHeader{packet.transport}.flags();
    traversal.keyed = false;
    return _innermost = &entry;
}

inline void Engine::Core::Layers::process(Traversal &traversal, Outcome &outcome) {
    outcome = {};
    traversal.entered = nullptr;
    if (is_quiet(traversal)) {
        if (follow_steady(traversal, outcome))
            return;
        if (!_core._options.flows.forwarding) // inline, `find` must check the segment first
            traversal.entered = enter_quietly(traversal);
    } else if (traversal.resume == Traversal::restart) {
        start_route(traversal.route, traversal.packet.frame);
    }
    _stack.read_frame(traversal, *this);

    if (!_innermost && !_handed_over) {
        if (_stored != 0 || _stack.alone)
            _drop |= _core.process_unclaimed(traversal.packet, _stored != 0);
        else
            _core.process_frame(traversal.packet.frame, outcome);
    }
    conclude(traversal.packet, outcome);
}

[[gnu::noinline]] void Engine::Core::Layers::process_datagram(Packet &packet, Outcome &outcome) {
    if (_stack.read_datagram && !_core.is_corrupt(packet)) {
        Traversal traversal;
        traversal.packet = packet;
        traversal.route = route_of(packet);
        traversal.keyed = traversal.after_gap = false;
        traversal.entered = nullptr;
        _stack.read_datagram(traversal, *this);
    }
    if (!_innermost && !_handed_over) {
        if (_stored != 0 || _stack.alone)
            _drop |= _core.process_unclaimed(packet, _stored != 0);
        else
            _core.process_inner(packet, outcome);
    }
    conclude(packet, outcome);
}

inline void Engine::Core::Layers::conclude(const Packet &packet, Outcome &outcome) {
    // What a layer has put into a sequence is raised as `data` instead.
    if (PacketContext *context = _innermost ? _innermost->context : nullptr;
        context && !context->flow.tracked && !context->flow.tcp[context->direction].anchored)
        emit_datagram(_core._events, *context);
    if (_core._tcp.eviction_victim())
        _core.reclaim_memory();
    if (!_ready.empty())
        read_streams(0);
    // If a built-in flow has already set the outcome, a flow inside its stream does not replace it.
    if (_handed_over && !outcome.in_flow) {
        outcome = *_handed_over;
    } else if (_innermost && _innermost->context && !outcome.in_flow) {
        describe_flow(*_innermost->context, outcome);
        outcome.first = _innermost->is_new;
        outcome.last = _innermost->closed;
    }
    close_entries(0);
    _innermost = nullptr;
    if (_needs_cleanup)
        tidy_up(packet, outcome.drop);
    outcome.drop |= std::exchange(_drop, false);
}

[[gnu::noinline]] void Engine::Core::Layers::tidy_up(const Packet &packet, bool is_dropped) {
    _drop |= _core._events.emit_postponed(packet);
    if (is_dropped || _drop)
        block_joined();
    _joined.clear();
    _rebuilt.clear();
    _postponed.clear();
    _scratch.clear();
    _promoted.clear();
    _opening.reset();
    _handed_over.reset();
    ++_turn;
    _stored = 0;
    has_postponed = _needs_cleanup = false;
    if (_assemblies.is_over_limit())
        _core.report(_assemblies.trim(_core._clock));
}

void Engine::Core::Layers::process_released() {
    Packet none{};
    none.frame.time = _core.stamp();
    Outcome unused;
    conclude(none, unused);
}

void Engine::Core::Layers::expire(Time now) {
    _core.report(_assemblies.trim(now));
    if (_inner_decoder) {
        _inner_decoder->expire(now);
        _core.report(_inner_decoder->take_losses());
    }
}

void Engine::Core::Layers::raise(Instance *flow, LayerId layer, size_t event, const Value *values) {
    LayerDetail detail;
    detail.layer = &_stack.layers[layer];
    detail.event = &detail.layer->events[event];
    detail.values = values;
    notify(flow, detail, Anomaly::none);
}

void Engine::Core::Layers::report(Instance *flow, LayerId layer, Anomaly anomaly) {
    LayerDetail detail;
    detail.layer = &_stack.layers[layer];
    // Inline, bytes must not pass unread.
    if (PacketContext *context = flow ? entry_of(*flow).context : nullptr;
        context && !context->ending && _core._options.flows.forwarding) {
        const bool is_unread = stops_reading(anomaly) && !context->flow.ignored;
        context->drop |= is_unread || anomaly == Anomaly::out_of_window;
        // The stream may already hold bytes of this packet, and would not read them a second time.
        if (is_unread && (_reading || has_stream_bytes(context->flow)))
            context->flow.blocked = true;
    }
    notify(flow, detail, anomaly);
}

void Engine::Core::Layers::notify(Instance *flow, const LayerDetail &detail, Anomaly anomaly) {
    const Hook hook = detail.event && detail.layer->before_streams ? Hook::sender : Hook::receiver;
    if (flow && entry_of(*flow).context) {
        PacketContext &context = *entry_of(*flow).context;
        _core._events.emit(context, {&detail, hook, anomaly});
        flow->stopped = context.drop;
        return;
    }
    // Copy the values, since they may point into an instance that is destroyed before the postponed
    // event is raised.
    Notice &notice = _postponed.emplace_back(Notice{detail, {}});
    for (size_t i = 0; detail.event && i < detail.event->fields.size; ++i)
        notice.values.push_back(
            {detail.values[i].number, _scratch.copy(Span::of(detail.values[i].bytes)).bytes});
    notice.detail.values = notice.values.data();
    _core._events.postpone({&notice.detail, hook, anomaly});
    has_postponed = _needs_cleanup = true;
}

Decoder &Engine::Core::Layers::inner_decoder() {
    if (!_inner_decoder)
        _inner_decoder = std::make_unique<Decoder>(_core._options.decode);
    return *_inner_decoder;
}

void Engine::Core::Layers::hand_over(Traversal &traversal, uint16_t link, Span in) {
    if (_closing)
        return;
    _needs_cleanup = true;
    const Frame &outer = traversal.packet.frame;
    Packet packet{};
    packet.frame = {in.bytes, outer.time, static_cast<uint32_t>(in.length), link};
    Decoder &decoder = inner_decoder();
    Decoded decoded = decoder.decode(packet);
    const bool is_piece = decoded == Decoded::fragment;
    if (is_piece) {
        decoder.expire(_core._clock);
        decoded = decoder.defragment(packet, _core._clock + _core._lead);
        _core.report(decoder.take_losses());
    }
    if (decoded != Decoded::flow) {
        _stored += decoded == Decoded::fragment;
        if (packet.anomaly == Anomaly::fragment_blocked) {
            _drop = true;
            refuse(_reading);
        }
        if (packet.anomaly != Anomaly::none && packet.anomaly != Anomaly::not_ip)
            _core._events.emit_stray_error(packet.anomaly, outer.time, &packet);
        return;
    }

    if (is_piece) {
        // The next piece in this packet would free the datagram, which streams may yet point to.
        Route whole = route_of(packet);
        rebuild(whole, _scratch);
        packet.ip = whole.network.bytes;
        packet.transport = whole.transport;
        packet.payload = whole.payload.bytes;
    } else {
        packet.frames = traversal.route.frames;
        packet.frame_bytes = traversal.route.frame_bytes;
    }
    packet.frame = outer;
    packet.tunnels = std::min(packet.tunnels + traversal.route.tunnels + 1, int{UINT8_MAX});
    _core.process_inner(packet, _handed_over.emplace());
    _drop = _drop || _handed_over->drop;
    if (_handed_over->drop)
        refuse(_reading);
    if (is_piece && _handed_over->drop && _core._options.flows.forwarding)
        decoder.block_last_datagram(_core._clock + _core._lead);
}

} // namespace weir::engine
