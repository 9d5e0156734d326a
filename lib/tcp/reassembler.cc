#include "tcp/reassembler.hh"

#include <algorithm>

namespace weir {

Reassembler::Reassembler(const TcpOptions &options)
    : _options(options), _depth(options.depth == 0 ? UINT64_MAX : options.depth) {}

void Reassembler::accept(const Stream &stream, const StreamPiece &piece) {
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

void Reassembler::skip_to(const Stream &stream, uint64_t offset) {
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

bool Reassembler::would_overflow(const TcpEnd &end, const StreamPiece &piece) const {
    if (piece.offset == end.offset)
        return false;
    if (_backlogs.memory() + piece.bytes.size > _options.memory)
        return true;
    if (end.held == 0)
        return piece.bytes.size > _options.hold;
    const RangeSet &ranges = _backlogs.of(end).ranges;
    return ranges.total() + piece.bytes.size > _options.hold || ranges.count() >= _options.holes;
}

bool Reassembler::conflicts(const TcpEnd &end, const StreamPiece &piece) {
    if (end.held == 0)
        return false;
    Backlog &waiting = backlog(end);
    bool differs = false;
    waiting.ranges.for_each_within(
        {piece.offset, piece.offset + piece.bytes.size}, [&](Range shared) {
            waiting.bytes.for_each(readable(shared), [&](uint64_t at, const uint8_t *stored,
                                                         size_t size) {
                differs = differs ||
                          std::memcmp(stored, piece.bytes.data + (at - piece.offset), size) != 0;
            });
        });
    return differs;
}

bool Reassembler::overflows(const TcpEnd &end) const {
    if (end.held == 0)
        return false;
    const RangeSet &ranges = _backlogs.of(end).ranges;
    return ranges.total() > _options.hold || ranges.count() > _options.holes;
}

Range Reassembler::readable(Range range) const {
    const uint64_t limit = _options.reassemble ? _depth : 0;
    return {range.begin, std::clamp(limit, range.begin, range.end)};
}

void Reassembler::hold(const Stream &stream, uint64_t offset, Bytes bytes) {
    if (stream.end.held == 0)
        _backlogs.open(stream.end, stream.name);
    Backlog &waiting = backlog(stream.end);

    waiting.ranges.add({offset, offset + bytes.size}, [&](Range piece, bool was_present) {
        if (was_present && _options.overlap == Overlap::first)
            return;
        waiting.bytes.for_each(readable(piece), [&](uint64_t at, uint8_t *stored, size_t size) {
            std::copy_n(bytes.data + (at - offset), size, stored);
        });
    });
    _backlogs.recharge(waiting);
}

void Reassembler::drain(const Stream &stream) {
    TcpEnd &end = stream.end;
    if (end.held == 0)
        return;
    Backlog &waiting = backlog(end);
    const Range next = waiting.ranges.front();
    if (next.begin != end.offset)
        return;

    waiting.bytes.for_each(readable(next), [&](uint64_t, const uint8_t *stored, size_t size) {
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

void Reassembler::deliver(const Stream &stream, Bytes bytes) {
    TcpEnd &end = stream.end;
    const Chunk chunk{bytes.first(readable({end.offset, end.offset + bytes.size}).size()),
                      end.offset, end.gap};
    if (!chunk.bytes.empty()) {
        advance(end, chunk.bytes.size);
        end.gap = 0;
        stream.sink.on_chunk(chunk);
    }
    pass_unread(stream, bytes.size - chunk.bytes.size);
}

void Reassembler::pass_unread(const Stream &stream, uint64_t size) {
    TcpEnd &end = stream.end;
    if (size == 0)
        return;
    advance(end, size);
    if (!_options.reassemble) {
        end.gap = 0;
    } else if (!end.past_depth) {
        end.past_depth = true;
        stream.sink.on_anomaly(Anomaly::depth_reached, {{}, _depth});
    }
}

void Reassembler::lose(const Stream &stream, uint64_t size) {
    TcpEnd &end = stream.end;
    advance(end, size);
    end.gap = std::min<uint64_t>(end.gap + size, UINT32_MAX);
    end.had_gap = true;
    stream.sink.on_anomaly(Anomaly::gap, {{}, end.offset, size});
}

} // namespace weir
