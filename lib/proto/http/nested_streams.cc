#include "proto/http/nested_streams.hh"

#include <utility>

namespace weir::proto {

// A body that turns out not to be in its coding starts again at offset 0, as another stream.
void BodyStreams::add(const HttpMessage &message, const Chunk &piece, HttpDetail &detail,
                      ParserContext &context) {
    StreamId &stream = _open[message.direction];
    if (piece.offset == 0)
        abandon(message.direction, context);
    if (stream == own_stream)
        stream = context.open_stream();
    context.stream_data(http_event::body, stream, message.direction, piece, &detail);
}

void BodyStreams::end(Direction direction, const MessageEnd &end, ParserContext &context) {
    if (_open[direction] != own_stream && end.complete)
        context.close_stream(http_event::body, _open[direction], direction, end.body_end);
    abandon(direction, context);
}

void BodyStreams::abandon(Direction direction, ParserContext &context) {
    if (const StreamId stream = std::exchange(_open[direction], own_stream); stream != own_stream)
        context.end_stream(http_event::body, stream);
}

// HTTP inside the tunnel is parsed too, but its messages are only bytes of the tunnel.
void TunnelStream::on_message_end(const HttpMessage &message, const MessageEnd &end,
                                  ParserContext &context) {
    if (_is_accepted)
        return;
    if (!end.opens_tunnel) {
        if (_is_asked_for && !message.is_request() && !message.is_interim() && !message.stray &&
            message.transaction >= _transaction)
            this->end(context);
        return;
    }
    if (!std::exchange(_is_asked_for, true))
        _transaction = message.transaction;
    _begin[message.direction] = std::min(_begin[message.direction], end.stream_end);
    if (message.is_request())
        return;
    _is_accepted = true;
    const Direction other = opposite(message.direction);
    _begin[other] = std::min(_begin[other], context.offset(other));
}

void TunnelStream::add(Direction direction, const Chunk &chunk, ParserContext &context) {
    if (chunk.offset + chunk.bytes.size <= _begin[direction] || !is_wanted(context))
        return;
    if (_id == own_stream)
        _id = context.open_stream();
    context.stream_data(http_event::tunnel, _id, direction, inner_part(direction, chunk), nullptr);
}

void TunnelStream::close(Direction direction, const Chunk &end, ParserContext &context) {
    if (_id != own_stream && end.offset > _begin[direction])
        context.close_stream(http_event::tunnel, _id, direction, inner_part(direction, end));
}

void TunnelStream::end(ParserContext &context) {
    if (_id != own_stream)
        context.end_stream(http_event::tunnel, _id);
    *this = {};
}

/// What lies in the tunnel of a chunk, with offsets that count from the tunnel's start.
Chunk TunnelStream::inner_part(Direction direction, const Chunk &chunk) const {
    const uint64_t first = std::max(chunk.offset, _begin[direction]);
    const uint64_t offset = first - _begin[direction];
    return {chunk.bytes.after(first - chunk.offset), offset, std::min(chunk.gap, offset)};
}

} // namespace weir::proto
