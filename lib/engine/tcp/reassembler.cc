#include "engine/tcp/reassembler.hh"

#include <algorithm>

#include "engine/tcp/connection.hh"

namespace weir::engine {

namespace {

uint64_t depth_of(const StreamOptions &options) {
    return options.depth == 0 ? UINT64_MAX : options.depth;
}

} // namespace

Reassembler::Reassembler(const TcpOptions &options, uint32_t flow_capacity)
    : _options(options), _defaults{options.reassemble, options.overlap, options.depth,
                                   options.hold},
      _depth(depth_of(_defaults)), _tuned(flow_capacity * 2) {}

void Reassembler::set_options(const TcpOptions &options) {
    _options = options;
    _defaults.overlap = options.overlap;
    _defaults.hold = options.hold;
    _memory_limit = options.memory;
}

void Reassembler::tune(Stream stream, const StreamOptions &options) {
    TcpEnd &end = stream.end;
    StreamOptions tuned = options;
    // Bytes that were not kept cannot be delivered after all.
    const uint64_t known = end.held == 0 ? end.offset : backlog(end).ranges.back().end;
    if (const uint64_t limit = read_limit(stream); known > limit || end.past_depth) {
        tuned.reassemble = tuned.reassemble && options_of(stream).reassemble;
        tuned.depth = depth_of(tuned) < limit ? tuned.depth : options_of(stream).depth;
    }
    tuned.reassemble = tuned.reassemble && _defaults.reassemble;
    _tuned[stream.name] = tuned;
    end.tuned = true;
}

Chunk Reassembler::peek(Stream stream, uint64_t offset) const {
    if (stream.end.held == 0)
        return {};
    const Range wanted{std::max(offset, stream.end.offset), UINT64_MAX};
    return _backlogs.of(stream.end).first_within(readable(stream, wanted));
}

void Reassembler::accept(const Outflow &stream, const StreamPiece &piece) {
    TcpEnd &end = stream.end;
    const bool cut = piece.bytes.size < piece.length;
    if (piece.offset > end.offset) {
        if (!piece.bytes.empty())
            hold(stream, piece.offset, piece.bytes);
        else if (end.held == 0) // in a capture of headers alone, no bytes will ever come
            lose(stream, piece.offset + piece.length - end.offset);
        return;
    }

    // Only bytes that overlap the backlog are copied, so that the overlap policy can choose.
    const size_t in_order =
        end.held == 0 ? piece.bytes.size : backlog(end).ranges.front().begin - end.offset;
    if (in_order < piece.bytes.size)
        hold(stream, piece.offset + in_order, piece.bytes.after(in_order));
    deliver(stream, piece.bytes.first(in_order));
    drain(stream);
    if (cut)
        skip_to(stream, piece.offset + piece.length);
}

void Reassembler::skip_to(const Outflow &stream, uint64_t offset) {
    TcpEnd &end = stream.end;
    while (end.offset < offset) {
        const uint64_t resume = end.held == 0 ? offset : backlog(end).ranges.front().begin;
        lose(stream, std::min(offset, resume) - end.offset);
        drain(stream);
    }
}

void Reassembler::discard(TcpEnd &end) {
    if (end.held != 0)
        _backlogs.close(end);
}

bool Reassembler::retract_jump(TcpEnd &end) {
    const auto is_acked = [&](uint64_t offset) {
        return end.ack_seen && offset_of(end.acked, end) + slack > static_cast<int64_t>(offset);
    };
    const auto seq_of = [&](uint64_t offset) { return end.next + (offset - end.offset); };
    uint64_t known = end.held != 0 ? backlog(end).ranges.back().end : end.offset;
    // A bare FIN leaves no bytes behind.
    if (is_near(end.highest, seq_of(known)) || is_acked(end.length())) {
        if (end.held == 0)
            return false;
        Backlog &waiting = backlog(end);
        const Range last = waiting.ranges.back();
        known = waiting.ranges.count() == 1 ? end.offset : waiting.ranges.before_back().end;
        if (last.begin - known <= slack || last.size() > waiting.longest_segment ||
            is_acked(last.begin))
            return false;
        waiting.ranges.pop_back();
        if (waiting.ranges.empty())
            _backlogs.close(end);
    }
    end.highest = seq_of(known);
    end.fin_seen = false;
    return true;
}

bool Reassembler::would_overflow(Stream stream, const StreamPiece &piece) const {
    const TcpEnd &end = stream.end;
    const uint64_t hold = options_of(stream).hold;
    if (piece.offset == end.offset)
        return false;
    if (_backlogs.memory() + piece.bytes.size > _memory_limit)
        return true;
    if (end.held == 0)
        return piece.bytes.size > hold;
    const RangeSet &ranges = _backlogs.of(end).ranges;
    return ranges.total() + piece.bytes.size > hold || ranges.count() >= _options.holes;
}

bool Reassembler::conflicts(Stream stream, const StreamPiece &piece) {
    if (stream.end.held == 0)
        return false;
    Backlog &waiting = backlog(stream.end);
    bool differs = false;
    waiting.ranges.for_each_within(
        {piece.offset, piece.offset + piece.bytes.size}, [&](Range shared) {
            waiting.bytes.for_each(readable(stream, shared), [&](uint64_t at, const uint8_t *stored,
                                                                 size_t size) {
                differs = differs ||
                          std::memcmp(stored, piece.bytes.data + (at - piece.offset), size) != 0;
            });
        });
    return differs;
}

bool Reassembler::overflows(Stream stream) const {
    if (stream.end.held == 0)
        return false;
    const RangeSet &ranges = _backlogs.of(stream.end).ranges;
    return ranges.total() > options_of(stream).hold || ranges.count() > _options.holes;
}

uint64_t Reassembler::read_limit(Stream stream) const {
    const StreamOptions &options = options_of(stream);
    return options.reassemble && !stream.end.past_depth ? depth_of(options) : 0;
}

Range Reassembler::readable(Stream stream, Range range) const {
    return {range.begin, std::clamp(read_limit(stream), range.begin, range.end)};
}

void Reassembler::hold(const Outflow &stream, uint64_t offset, Bytes bytes) {
    if (stream.end.held == 0)
        _backlogs.open(stream.end, stream.name);
    Backlog &waiting = backlog(stream.end);

    waiting.longest_segment = std::max<uint64_t>(waiting.longest_segment, bytes.size);
    waiting.ranges.add({offset, offset + bytes.size}, [&](Range piece, bool was_present) {
        if (!was_present || options_of(stream).overlap == Overlap::last)
            waiting.bytes.write(readable(stream, piece), bytes.data + (piece.begin - offset));
    });
    const size_t holes =
        waiting.ranges.count() - (waiting.ranges.front().begin == stream.end.offset);
    stream.end.most_holes = std::clamp<size_t>(holes, stream.end.most_holes, 3);
    _backlogs.recharge(waiting);
}

void Reassembler::drain(const Outflow &stream) {
    TcpEnd &end = stream.end;
    if (end.held == 0)
        return;
    Backlog &waiting = backlog(end);
    const Range next = waiting.ranges.front();
    if (next.begin != end.offset)
        return;

    waiting.bytes.for_each(readable(stream, next),
                           [&](uint64_t, const uint8_t *stored, size_t size) {
                               deliver(stream, {stored, size});
                           });
    pass_unread(stream, next.end - end.offset);

    waiting.ranges.pop_front();
    if (waiting.ranges.empty()) {
        _backlogs.close(end);
    } else {
        waiting.bytes.free_before(waiting.ranges.front().begin);
        _backlogs.recharge(waiting);
    }
}

void Reassembler::deliver(const Outflow &stream, Bytes bytes) {
    TcpEnd &end = stream.end;
    // The sink may raise the depth, and so want the rest after all.
    while (const size_t size = readable(stream, {end.offset, end.offset + bytes.size}).size()) {
        const Chunk chunk{bytes.first(size), end.offset, end.gap};
        advance(end, size);
        end.gap = 0;
        stream.sink.on_chunk(chunk);
        bytes = bytes.after(size);
    }
    pass_unread(stream, bytes.size);
}

void Reassembler::pass_unread(const Outflow &stream, uint64_t size) {
    TcpEnd &end = stream.end;
    if (size == 0)
        return;
    advance(end, size);
    if (!_defaults.reassemble) {
        end.gap = 0;
    } else if (!end.past_depth) {
        end.past_depth = true;
        if (const StreamOptions &options = options_of(stream); options.reassemble)
            stream.sink.on_anomaly(Anomaly::depth_reached, {{}, options.depth});
    }
}

void Reassembler::lose(const Outflow &stream, uint64_t size) {
    TcpEnd &end = stream.end;
    advance(end, size);
    end.gap = std::min<uint64_t>(end.gap + size, UINT32_MAX);
    end.had_gap = true;
    stream.sink.on_anomaly(Anomaly::gap, {{}, end.offset, size});
}

} // namespace weir::engine
