// How a protocol of requests and replies is taught to the proxy.
#pragma once

#include "weir/exchange.hh"

namespace weir::proxy {

/// The head of an exchange behind a `Framer`. It holds the whole message, so there is no body.
template <Direction way>
struct Message final : Head {
    static constexpr Direction direction = way;
    explicit Message(Slices bytes) : bytes(std::move(bytes)) {}

    Slices bytes;
};
using RequestMessage = Message<Direction::request>;
using ReplyMessage = Message<Direction::reply>;

/// Finds the ends of messages. Each connection has its own. Every request must get one reply.
class Framer {
  public:
    /// A connection is closed if this much has arrived without completing a message.
    static constexpr size_t max_message_size = 8 * mebibyte;

    virtual ~Framer() = default;

    /// Moves bytes from `input` to `message`, and returns whether the message is complete. If it is
    /// not, the next call gets both queues again. It throws if the bytes are malformed.
    virtual bool read(Direction direction, Slices &input, Slices &message) = 0;
    /// Moves a message to `output`, with any framing that `read` removed.
    virtual void write(Direction, Slices &message, Slices &output) { output.take_from(message); }

    /// The number that a reply shares with its request. Without one, they are paired by order.
    virtual std::optional<uint64_t> id_of(const Slices & /*message*/) { return std::nullopt; }
    /// Whether a request that is paired by order changes nothing, and depends on no earlier one. It
    /// may then be repeated, and share a connection with those of other clients. All other requests
    /// of a client go over one connection of its own.
    virtual bool is_independent(const Slices & /*request*/) { return false; }
};

} // namespace weir::proxy
