#include "engine/layers/runtime.hh"
#include "engine/layers/seal.hh"

namespace weir::engine {

using namespace layers;

/// Lets layers read the entries of `_ready` from `first` on, including any that this adds.
void Engine::Core::Layers::read_streams(size_t first) {
    Entry *const outer = _reading;
    for (size_t next = first; next < _ready.size(); ++next) {
        const Ready ready = _ready[next];
        _reading = ready.entry;
        if (ready.entry->context)
            read_stream(ready);
    }
    _reading = outer;
    _ready.resize(first);
    for (size_t i = 0; i < _open && !_closing; ++i)
        if (const Entry &entry = *_entries[i]; entry.context && entry.context->drop)
            refuse(entry.carrier);
}

/// Blocks the flows whose streams carried a dropped packet. Those streams have already taken its
/// bytes, so a retransmission would pass without being read.
void Engine::Core::Layers::refuse(Entry *carrier) {
    for (; carrier; carrier = carrier->carrier)
        if (PacketContext *context = carrier->context; context && !context->ending)
            context->drop = context->flow.blocked = true;
}

void Engine::Core::Layers::read_stream(const Ready &ready) {
    Entry &entry = *ready.entry;
    FlowHeader &header = _data.header(entry.context->slot);
    const StreamName stream = stream_name(entry.context->slot, ready.direction);
    const unsigned side = 1U << ready.direction;
    if (ready.after_gap) {
        header.abandoned &= ~side;
        header.after_gap |= side;
    }
    if (header.abandoned & side)
        return;

    Span in = ready.bytes;
    if (header.numbering == Numbering::messages) {
        const Step step = read_message(entry, ready.direction, in);
        if (step.status == Step::cut || step.status == Step::bad)
            report(&entry, step.layer, fault_of(step, in));
        return;
    }

    uint64_t reread = 0;
    if (header.buffered & side) {
        if (ready.after_gap)
            _message_buffers.take(stream);
        const MessageBuffer *buffer = _message_buffers.append(stream, in);
        if (buffer && buffer->length < buffer->needed)
            return;
        header.buffered &= ~side;
        MessageBuffer whole = _message_buffers.take(stream);
        if (!buffer)
            return abandon(ready, whole.layer, Anomaly::message_limit);
        reread = whole.reread;
        in = _scratch.keep(std::move(whole));
    }

    while (in.length != 0) {
        const Step step = read_message(entry, ready.direction, in);
        if (!entry.context || step.status == Step::unwanted)
            return;
        if (step.status == Step::cut)
            return await(ready, in, step, reread);
        if (step.status == Step::bad || step.size == 0)
            return abandon(ready, step.layer, Anomaly::bad_message);
        in = in.after(step.size);
        reread = 0;
    }
}

Step Engine::Core::Layers::read_message(Entry &entry, Direction direction, const Span &bytes) {
    PacketContext &context = *entry.context;
    FlowHeader &header = _data.header(context.slot);
    if (context.flow.blocked)
        return {0, Step::unwanted};
    Traversal traversal;
    if (context.packet) {
        traversal.packet.frame = context.packet->frame;
        traversal.route = route_of(*context.packet);
    } else {
        traversal.packet.frame = {{}, context.time, 0, link_type::raw_ip};
        traversal.route = {};
    }
    readdress(traversal.route, context.flow.key, context.flow.client ^ direction);
    traversal.route.depth = entry.depth;
    traversal.keyed = false;
    traversal.entered = nullptr;
    traversal.after_gap = header.after_gap >> direction & 1;
    entry.turn(direction);
    entry.stopped = false;

    const Step step = _stack.read_stream(traversal, *this, &entry, header.sequence_layer, bytes);
    if (step.status == Step::done)
        header.after_gap &= ~(1U << direction);
    return step;
}

/// Keeps the start of a message until there is as much as its layer asks for.
void Engine::Core::Layers::await(const Ready &ready, const Span &start, Step step,
                                 uint64_t reread) {
    // A layer that cannot tell how many bytes it needs reads its message again at each segment, so
    // that work is limited.
    constexpr uint64_t rereads_per_byte = 64;
    reread += start.length;
    const Slot slot = ready.entry->context->slot;
    const bool is_allowed =
        step.size <= max_message && reread <= max_message + rereads_per_byte * start.length;
    MessageBuffer *buffer =
        is_allowed ? _message_buffers.append(stream_name(slot, ready.direction), start) : nullptr;
    if (!buffer)
        return abandon(ready, step.layer, Anomaly::message_limit);
    buffer->needed = step.size;
    buffer->reread = reread;
    buffer->layer = step.layer;
    _data.header(slot).buffered |= 1U << ready.direction;
}

/// Stops reading a stream, since the start of its next message is unknown. Reading is tried again
/// after the next gap.
void Engine::Core::Layers::abandon(const Ready &ready, LayerId layer, Anomaly anomaly) {
    _data.header(ready.entry->context->slot).abandoned |= 1U << ready.direction;
    report(ready.entry, layer, anomaly);
}

void Engine::Core::Layers::finish_streams(PacketContext &context) {
    if (!context.flow.has_streams())
        return;
    if (!_taps)
        return _core._tcp.finish(context);

    const bool was_closing = std::exchange(_closing, true);
    const size_t entries = _open;
    const size_t first = _ready.size();
    _core._tcp.finish(context);
    read_streams(first);
    for (const Direction direction : {to_server, to_client}) {
        if ((_data.header(context.slot).buffered >> direction & 1) == 0 || context.flow.blocked ||
            context.flow.ignored || context.flow.tcp[direction].past_depth)
            continue;
        Entry &entry = entry_for(context);
        entry.context->direction = direction;
        report(&entry, _message_buffers.take(stream_name(context.slot, direction)).layer,
               Anomaly::truncated_header);
    }
    close_entries(entries);
    _closing = was_closing;
}

// Delivers all out-of-order data before any flow ends. That data may carry further flows, and no
// flow can start while another is ending.
void Engine::Core::Layers::finish() {
    process_released();
    for (const Slot slot : _stack.read_stream ? _core._flows.slots() : std::vector<Slot>()) {
        FlowRecord &flow = _core._flows[slot];
        if (flow.serial == 0 || !flow.has_streams() || flow.blocked ||
            (flow.tcp[to_server].held | flow.tcp[to_client].held) == 0)
            continue;
        PacketContext context{flow, slot, _core.stamp()};
        _core._tcp.release(context);
        process_released();
    }
    expire(never);
}

} // namespace weir::engine
