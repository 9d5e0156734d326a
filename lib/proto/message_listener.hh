// How the rule engine follows a parser: where in the stream each message lies, and what it decodes
// to. Unlike subscribers, a listener is called while the parser runs, so nothing is copied for it.
#pragma once

#include "weir/protocol.hh"

namespace weir::proto {

struct MessageHead {
    const Transaction &fields;
    std::string_view text; ///< as it was sent
    uint64_t begin;        ///< its stream offset
    bool is_request;
    std::string_view content_type;
    /// Whether it says in one plain number where its body ends.
    bool (*has_plain_length)(const Transaction &fields);

    uint64_t end() const { return begin + text.size(); }
};

/// A piece of a body, without its chunk framing and its codings. Where the pieces are cut depends
/// on the packets.
struct BodyPiece {
    /// Never empty. `offset` counts within the decoded body, and `gap` is what was lost of it. If
    /// the body turns out not to be in its coding, it starts again at offset 0, as it was sent.
    Chunk chunk;
    uint64_t stream_end = 0;  ///< the stream offset just past the bytes that it came from
    bool verbatim = false;    ///< the whole body is as it stands in the stream
    bool is_trailing = false; ///< it follows the end of the coded content
    bool is_damaged = false;  ///< decoding has failed, so it may not be the sender's content
};

struct MessageEnd {
    uint64_t stream_end = 0; ///< the stream offset just past the message
    uint64_t body_size = 0;  ///< without chunk framing, before decompression, lost bytes included
    bool complete = true;    ///< false if the end of the message was never seen
    /// If only the start of the next message showed that this one is over: those bytes, which end
    /// at `stream_end` and belong to both.
    std::string_view next_start{};
    /// The length of the decoded body, and the bytes that were lost at its end.
    Chunk body_end{};
    /// A request asks for a tunnel to follow it, or a response accepts that.
    bool opens_tunnel = false;
    /// False if some of the body was not decoded, or if its compressed stream ended early.
    bool is_body_intact = true;
    bool lasts_until_close = false; ///< the body has no length, so any `close` completes it
    bool ends_in_gap = false; ///< its end was lost, so `body_end` may not count all of the gap
};

/// A piece of an encoded part of a mail. It comes from at most one line.
struct PartPiece {
    Bytes decoded;       ///< it may be empty
    uint64_t stream_end; ///< the stream offset just past the bytes that it came from
    bool is_first;       ///< the headers of a part end here, and it has no bytes yet
    bool is_last;        ///< the part ends here
};

/// Arguments are borrowed for the call.
class MessageListener {
  public:
    /// A chunk has completed the first line of a request, but not its head.
    virtual void on_request_line(const MessageHead &) = 0;
    virtual void on_head(const MessageHead &) = 0;
    virtual void on_body(const MessageHead &, const BodyPiece &) = 0;
    /// The body has reached the end that its head gives, at this stream offset. Some receivers read
    /// on, so the message does not end yet.
    virtual void on_declared_end(uint64_t stream_end) = 0;
    virtual void on_end(const MessageEnd &) = 0;

    virtual bool wants_parts() const = 0;
    virtual void on_part(const PartPiece &) = 0;

  protected:
    ~MessageListener() = default;
};

} // namespace weir::proto
