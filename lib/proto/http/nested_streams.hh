// The streams inside an HTTP connection: its bodies and its tunnel.
#pragma once

#include "proto/http/fields.hh"

namespace weir::proto {

/// Makes a stream of each body that has any bytes.
class BodyStreams {
  public:
    /// `detail` describes the message, and is in the arena.
    void add(const HttpMessage &message, const Chunk &piece, HttpDetail &detail,
             ParserContext &context);
    /// The message that was being sent in this direction is over.
    void end(Direction direction, const MessageEnd &end, ParserContext &context);
    /// Ends this direction's stream, if it has one, without a `close`.
    void abandon(Direction direction, ParserContext &context);

  private:
    std::array<StreamId, 2> _open{}; ///< by direction; `own_stream` for none
};

/// Makes a stream of what follows a CONNECT or an upgrade. A client need not wait for the answer,
/// so its direction begins where its request ends, and the stream ends if the server refuses.
class TunnelStream {
  public:
    /// Whether there is a tunnel that something reads, or has read.
    bool is_wanted(ParserContext &context) const {
        return _id != own_stream || (_is_asked_for && context.stream_wanted(http_event::tunnel));
    }

    void on_message_end(const HttpMessage &message, const MessageEnd &end, ParserContext &context);
    /// Takes each chunk of the connection, after the parser has read it.
    void add(Direction direction, const Chunk &chunk, ParserContext &context);
    void close(Direction direction, const Chunk &end, ParserContext &context);
    void end(ParserContext &context);

  private:
    static constexpr uint64_t not_begun = UINT64_MAX;

    Chunk inner_part(Direction direction, const Chunk &chunk) const;

    /// By direction: the offset in the connection at which the tunnel begins.
    std::array<uint64_t, 2> _begin{not_begun, not_begun};
    StreamId _id = own_stream; ///< until its first bytes are passed on
    uint32_t _transaction = 0; ///< the transaction that asked for the tunnel
    bool _is_asked_for = false;
    bool _is_accepted = false;
};

} // namespace weir::proto
