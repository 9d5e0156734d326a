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

inline Segment segment_of(const Block &block, const Visit &visit) {
    Segment segment;
    segment.first = widen(block.meta, block.bits, visit.flow.tcp[visit.direction].next);
    segment.ack = widen(block.ack, block.bits, visit.flow.tcp[opposite(visit.direction)].next);
    segment.length = block.data.length;
    assign(segment.payload, block.data.bytes);
    segment.flags =
        block.starts * tcp_flag::syn | block.ends * tcp_flag::fin | block.acks * tcp_flag::ack;
    return segment;
}

bool contains(Bytes outer, Bytes inner) {
    return std::greater_equal()(inner.begin(), outer.begin()) &&
           std::less_equal()(inner.end(), outer.end());
}

} // namespace

uint64_t Engine::Core::Layers::insert(Trip &, Instance &flow, LayerId layer, const Block &block) {
    Entry &entry = entry_of(flow);
    if (entry.stopped)
        return 0;
    Visit &visit = *entry.visit;
    const TcpEnd &end = visit.flow.tcp[visit.direction];
    const TcpEnd &other = visit.flow.tcp[opposite(visit.direction)];

    if (_taps) {
        FlowHeader &header = _data.header(visit.slot);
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
    Visit &visit = *entry.visit;
    Segment segment = segment_of(block, visit);
    segment.flags = tcp_flag::ack;
    if (!_core._tcp.is_next(visit.flow, visit.direction, segment))
        return insert_unusual(entry, layer, block);
    _core._tcp.follow_predicted(visit, segment);
    entry.stopped = visit.drop;
    return inserted::no_hole;
}

[[gnu::noinline]] uint64_t Engine::Core::Layers::insert_unusual(Entry &entry, LayerId layer,
                                                                const Block &block) {
    Visit &visit = *entry.visit;
    Segment segment = segment_of(block, visit);
    if (_core._options.flows.forwarding && visit.flow.tracked && entry.packet &&
        block.numbering == Numbering::wrapping && segment.first == Segment(*entry.packet).first)
        _data.header(visit.slot).follows_tcp = true;
    const uint64_t repeats_before = _core._counters.retransmissions;
    if (block.numbering == Numbering::wrapping || renumber(entry, layer, block, segment)) {
        _core._tcp.follow_block(visit, segment);
    } else if (block.acks) {
        acknowledge(visit.flow.tcp[opposite(visit.direction)], segment.ack);
        _core._tcp.settle(visit, opposite(visit.direction));
    }
    const TcpEnd &end = visit.flow.tcp[visit.direction];
    if (block.ends && visit.flow.tcp[opposite(visit.direction)].fin_seen)
        set_phase(entry, visit.flow.phase);
    _block = {};
    entry.stopped = visit.drop;
    return (_core._counters.retransmissions != repeats_before ? inserted::repeated : 0) |
           (end.held == 0 && end.next == end.highest ? inserted::no_hole : 0);
}

/// Turns the block's numbers into those of a TCP stream. Returns false if it has none to follow.
bool Engine::Core::Layers::renumber(Entry &entry, LayerId layer, const Block &block,
                                    Segment &segment) {
    Visit &visit = *entry.visit;
    TcpEnd &end = visit.flow.tcp[visit.direction];
    if (block.numbering == Numbering::messages) {
        _block = block.data;
        // The reassembler orders one byte for each, and the messages wait beside it.
        static constexpr uint8_t token = 0;
        segment.length = block.data.length != 0;
        segment.payload = {&token, segment.length};
        if (segment.length == 0)
            return block.starts || block.ends;
        const int64_t ahead = end.certain ? segment.first - end.next : 0;
        if (ahead < 0 || !_core._reassembler.delivers(end))
            return true;
        const Anomaly anomaly = keep_message(visit, ahead, block.data);
        if (anomaly == Anomaly::none)
            return true;
        visit.drop = visit.drop || _core._options.flows.forwarding;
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
        spool(entry, visit.direction, block.data, block.starts);
    else if (block.numbering == Numbering::none && block.use == Use::nothing && block.starts)
        _spools.take(stream_name(visit.slot, visit.direction));
    if (std::max(offset, end.offset) - std::min(offset, end.offset) >= max_distance) {
        report(&entry, layer, Anomaly::out_of_window);
        return false;
    }
    return segment.length != 0 || block.ends;
}

/// Keeps one that lies `ahead` of the next, until its turn.
Anomaly Engine::Core::Layers::keep_message(const Visit &visit, uint64_t ahead,
                                           const Span &message) {
    const TcpEnd &end = visit.flow.tcp[visit.direction];
    const StreamName stream = stream_name(visit.slot, visit.direction);
    const uint64_t number = end.offset + ahead;
    // A copy whose packet was dropped never reached the receiver.
    if (end.held == 0 || !_core._reassembler.backlog(end).ranges.meets({number, number + 1}))
        _spools.take_early(stream, number);
    if (_spools.differs_from_early(stream, number, message))
        return Anomaly::overlap_conflict;
    const bool fits = ahead == 0 || _spools.keep_early(stream, number, message);
    return fits ? Anomaly::none : Anomaly::message_limit;
}

void Engine::Core::Layers::spool(Entry &entry, Direction direction, const Span &bytes, bool anew) {
    const Slot slot = entry.visit->slot;
    const StreamName stream = stream_name(slot, direction);
    if (anew)
        _spools.take(stream);
    if (_spools.append(stream, bytes))
        return;
    // What is assembled must show that it lacks the rest.
    _spools.mark_cut(stream);
    report(&entry, _data.header(slot).sequence_layer, Anomaly::message_limit);
}

Span Engine::Core::Layers::assemble(Instance &flow) {
    Visit *visit = entry_of(flow).visit;
    _untidy = true;
    return visit ? _scratch.keep(_spools.take(stream_name(visit->slot, visit->direction))) : Span{};
}

Engine::Core::Layers::Entry &Engine::Core::Layers::entry_for(const Visit &visit) {
    if (Entry *known = opened(visit.slot))
        return *known;
    Entry &entry = open(new_entry(), visit.slot, visit.direction, visit.time);
    _data.header(visit.slot).touched = true;
    entry.visit->ending = visit.ending;
    if (visit.packet) {
        entry.own_packet = *visit.packet;
        entry.visit->packet = entry.packet = &entry.own_packet;
        entry.counted = true;
    }
    return entry;
}

bool Engine::Core::Layers::on_chunk(Visit &visit, Direction direction, const Chunk &chunk) {
    FlowHeader &header = _data.header(visit.slot);
    if (!visit.flow.generated && _stack.reads_builtin_tcp) {
        header.sequence_layer = no_layer;
        header.use = Use::stream;
    }
    const bool is_messages = header.numbering == Numbering::messages;
    if (header.use == Use::nothing || (header.abandoned >> direction & 1 && chunk.gap == 0))
        return !is_messages;

    Entry &entry = entry_for(visit);
    _untidy = true;
    if (is_messages) {
        for (size_t i = 0; i < chunk.bytes.size; ++i) {
            Spool early = _spools.take_early(stream_name(visit.slot, direction), chunk.offset + i);
            // NOLINTNEXTLINE(clang-analyzer-cplusplus.Move): each turn has its own
            const Span message = early.length != 0 ? _scratch.keep(std::move(early)) : _block;
            _ready.push_back({&entry, message, direction, i == 0 && chunk.gap != 0});
        }
    } else if (header.use == Use::stream) {
        // Bytes from behind a hole are freed when this returns.
        const bool lasts = visit.packet && contains(visit.packet->payload, chunk.bytes);
        const Span bytes = Span::of(chunk.bytes);
        _ready.push_back({&entry, lasts ? bytes : _scratch.copy(bytes), direction, chunk.gap != 0});
    } else if (header.numbering != Numbering::none) {
        spool(entry, direction, Span::of(chunk.bytes), chunk.gap != 0);
    }
    return !is_messages;
}

} // namespace weir::engine
