#include "engine/layers/runtime.hh"

namespace weir::engine {

using namespace layers;

namespace {

/// How far ahead a block may lie; TCP's largest window.
constexpr uint64_t max_distance = 1 << 30;

/// The 32-bit number nearest to `near` that ends in these bits.
Seq widen(uint64_t number, unsigned bits, Seq near) {
    const unsigned spare = 32 - bits;
    const uint32_t distance = (static_cast<uint32_t>(number) - near.value()) << spare;
    return near + static_cast<uint64_t>(static_cast<int32_t>(distance) >> spare);
}

inline Segment segment_of(const Block &block, const PacketContext &context) {
    Segment segment;
    segment.first = widen(block.meta, block.bits, context.flow.tcp[context.direction].next);
    segment.ack = widen(block.ack, block.bits, context.flow.tcp[opposite(context.direction)].next);
    segment.length = block.data.length;
    assign(segment.payload, block.data.bytes);
    segment.flags =
        block.starts * tcp_flag::syn | block.ends * tcp_flag::fin | block.acks * tcp_flag::ack;
    return segment;
}

} // namespace

uint64_t Engine::Core::Layers::insert(Traversal &, Instance &flow, LayerId layer,
                                      const Block &block) {
    Entry &entry = entry_of(flow);
    if (entry.stopped)
        return 0;
    PacketContext &context = *entry.context;
    const TcpEnd &end = context.flow.tcp[context.direction];
    const TcpEnd &other = context.flow.tcp[opposite(context.direction)];

    if (_taps) {
        FlowHeader &header = _data.header(context.slot);
        header.sequence_layer = layer;
        header.numbering = block.numbering;
        header.use = block.use;
    }

    const bool is_plain = block.numbering == Numbering::wrapping && block.acks && !block.starts &&
                          !block.ends && !other.fin_seen && !end.fin_seen;
    return is_plain ? insert_plain(entry, layer, block) : insert_unusual(entry, layer, block);
}

[[gnu::noinline, gnu::flatten]] uint64_t
Engine::Core::Layers::insert_plain(Entry &entry, LayerId layer, const Block &block) {
    PacketContext &context = *entry.context;
    Segment segment = segment_of(block, context);
    segment.flags = tcp_flag::ack;
    if (!_core._tcp.is_next(context.flow, context.direction, segment))
        return insert_unusual(entry, layer, block);
    _core._tcp.follow_predicted(context, segment);
    entry.stopped = context.drop;
    return inserted::no_hole;
}

[[gnu::noinline]] uint64_t Engine::Core::Layers::insert_unusual(Entry &entry, LayerId layer,
                                                                const Block &block) {
    PacketContext &context = *entry.context;
    Segment segment = segment_of(block, context);
    if (_core._options.flows.forwarding && context.flow.tracked && entry.packet &&
        block.numbering == Numbering::wrapping && segment.first == Segment(*entry.packet).first)
        _data.header(context.slot).follows_tcp = true;
    const uint64_t repeats_before = _core._counters.retransmissions;
    if (block.numbering == Numbering::wrapping || renumber(entry, layer, block, segment)) {
        _core._tcp.follow_block(context, segment);
    } else if (block.acks) {
        acknowledge(context.flow.tcp[opposite(context.direction)], segment.ack);
        _core._tcp.update_stream(context, opposite(context.direction));
    }
    const TcpEnd &end = context.flow.tcp[context.direction];
    if (block.ends && context.flow.tcp[opposite(context.direction)].fin_seen)
        set_phase(entry, context.flow.phase);
    _block = {};
    entry.stopped = context.drop;
    return (_core._counters.retransmissions != repeats_before ? inserted::repeated : 0) |
           (end.held == 0 && end.next == end.highest ? inserted::no_hole : 0);
}

/// Turns the block's numbers into those of a TCP stream. Returns false if it has none to follow.
bool Engine::Core::Layers::renumber(Entry &entry, LayerId layer, const Block &block,
                                    Segment &segment) {
    PacketContext &context = *entry.context;
    TcpEnd &end = context.flow.tcp[context.direction];
    if (block.numbering == Numbering::messages) {
        _block = block.data;
        // The reassembler orders one placeholder byte for each message. The messages themselves
        // wait in `_message_buffers`.
        static constexpr uint8_t token = 0;
        segment.length = block.data.length != 0;
        segment.payload = {&token, segment.length};
        if (segment.length == 0)
            return block.starts || block.ends;
        const int64_t ahead = end.certain ? segment.first - end.next : 0;
        if (ahead < 0 || !_core._reassembler.delivers(end))
            return true;
        const Anomaly anomaly = keep_message(context, ahead, block.data);
        if (anomaly == Anomaly::none)
            return true;
        context.drop = context.drop || _core._options.flows.forwarding;
        // The sender will try again, so dropping this copy is enough.
        LayerDetail detail;
        detail.layer = &_stack.layers[layer];
        notify(&entry, detail, anomaly);
        return false;
    }

    end.anchored = end.certain = true;
    segment.flags &= ~tcp_flag::syn;
    const uint64_t offset = block.numbering == Numbering::none ? end.offset : block.meta;
    segment.first = Seq(0) + offset;
    if (block.numbering == Numbering::none && block.use == Use::assembly)
        append_to_buffer(entry, context.direction, block.data, block.starts);
    else if (block.numbering == Numbering::none && block.use == Use::nothing && block.starts)
        _message_buffers.take(stream_name(context.slot, context.direction));
    if (std::max(offset, end.offset) - std::min(offset, end.offset) >= max_distance) {
        report(&entry, layer, Anomaly::out_of_window);
        return false;
    }
    return segment.length != 0 || block.ends;
}

/// Stores a message that is `ahead` places after the next expected one, until it is in order.
Anomaly Engine::Core::Layers::keep_message(const PacketContext &context, uint64_t ahead,
                                           const Span &message) {
    const TcpEnd &end = context.flow.tcp[context.direction];
    const StreamName stream = stream_name(context.slot, context.direction);
    const uint64_t number = end.offset + ahead;
    // A copy whose packet was dropped never reached the receiver.
    if (end.held == 0 || !_core._reassembler.backlog(end).ranges.meets({number, number + 1}))
        _message_buffers.take_early(stream, number);
    if (_message_buffers.differs_from_early(stream, number, message))
        return Anomaly::overlap_conflict;
    const bool fits = ahead == 0 || _message_buffers.keep_early(stream, number, message);
    return fits ? Anomaly::none : Anomaly::message_limit;
}

void Engine::Core::Layers::append_to_buffer(Entry &entry, Direction direction, const Span &bytes,
                                            bool anew) {
    const Slot slot = entry.context->slot;
    const StreamName stream = stream_name(slot, direction);
    if (anew)
        _message_buffers.take(stream);
    if (_message_buffers.append(stream, bytes))
        return;
    // What is assembled must show that it lacks the rest.
    _message_buffers.mark_cut(stream);
    report(&entry, _data.header(slot).sequence_layer, Anomaly::message_limit);
}

Span Engine::Core::Layers::assemble(Instance &flow) {
    PacketContext *context = entry_of(flow).context;
    _needs_cleanup = true;
    return context ? _scratch.keep(
                         _message_buffers.take(stream_name(context->slot, context->direction)))
                   : Span{};
}

Engine::Core::Layers::Entry &Engine::Core::Layers::entry_for(const PacketContext &context) {
    if (Entry *known = opened(context.slot))
        return *known;
    Entry &entry = open(new_entry(), context.slot, context.direction, context.time);
    _data.header(context.slot).touched = true;
    entry.context->ending = context.ending;
    if (context.packet) {
        entry.own_packet = *context.packet;
        entry.context->packet = entry.packet = &entry.own_packet;
        entry.counted = true;
    }
    return entry;
}

bool Engine::Core::Layers::on_chunk(PacketContext &context, Direction direction,
                                    const Chunk &chunk) {
    FlowHeader &header = _data.header(context.slot);
    if (!context.flow.generated && _stack.reads_builtin_tcp) {
        header.sequence_layer = no_layer;
        header.use = Use::stream;
    }
    const bool is_messages = header.numbering == Numbering::messages;
    if (header.use == Use::nothing || (header.abandoned >> direction & 1 && chunk.gap == 0))
        return !is_messages;

    Entry &entry = entry_for(context);
    _needs_cleanup = true;
    if (is_messages) {
        for (size_t i = 0; i < chunk.bytes.size; ++i) {
            MessageBuffer early =
                _message_buffers.take_early(stream_name(context.slot, direction), chunk.offset + i);
            // NOLINTNEXTLINE(clang-analyzer-cplusplus.Move): each turn has its own
            const Span message = early.length != 0 ? _scratch.keep(std::move(early)) : _block;
            _ready.push_back({&entry, message, direction, i == 0 && chunk.gap != 0});
        }
    } else if (header.use == Use::stream) {
        // Bytes from behind a hole are freed when this returns.
        const bool lasts = context.packet && context.packet->payload.holds(chunk.bytes);
        const Span bytes = Span::of(chunk.bytes);
        _ready.push_back({&entry, lasts ? bytes : _scratch.copy(bytes), direction, chunk.gap != 0});
    } else if (header.numbering != Numbering::none) {
        append_to_buffer(entry, direction, Span::of(chunk.bytes), chunk.gap != 0);
    }
    return !is_messages;
}

} // namespace weir::engine
