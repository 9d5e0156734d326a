// Turns a connection's two streams back into the messages that its ends wrote.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "weir/event.hh"

namespace weir::proto {

/// nDPI expects each message whole in one packet, and in the order of the dialogue. Neither may
/// depend on the segments, so a message ends where its own framing says, or else at the offset that
/// the other end had acknowledged when it answered.
class Conversation {
  public:
    static constexpr size_t max_message = 8192;
    static constexpr uint64_t max_stream = 4 * max_message;

    struct Message {
        Direction direction;
        std::string_view bytes; ///< valid until the next call
    };

    /// `acked` is how much of the opposite stream the sender has acknowledged. A gap ends a stream.
    void add(Direction direction, const Chunk &chunk, uint64_t acked);
    void close(Direction direction) { _sides[direction].closed = true; }

    /// The next message, once it is whole.
    std::optional<Message> next();
    /// Whether no bytes can follow.
    bool over() const { return _sides[to_server].closed && _sides[to_client].closed; }
    size_t memory() const { return _sides[0].bytes.capacity() + _sides[1].bytes.capacity(); }

  private:
    struct Side {
        std::string bytes; ///< the stream from its start
        size_t taken = 0;
        uint64_t acked = 0;
        bool closed = false;

        std::string_view waiting() const { return std::string_view(bytes).substr(taken); }
    };

    Message take(Direction direction, size_t length);

    std::array<Side, 2> _sides;
    Direction _turn = to_server;
};

} // namespace weir::proto
