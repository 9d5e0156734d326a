// Finds HTTP/1 messages in the two streams of TCP connections.
#pragma once

#include <array>
#include <memory>

#include "proto/http/message.hh"
#include "proto/http/pairing.hh"
#include "weir/parser_limits.hh"
#include "proto/message_listener.hh"
#include "proto/preamble.hh"
#include "base/lru_pool.hh"

namespace weir::proto {

/// Each message gives one `on_head`, any number of `on_body` and one `on_end`, unless it is evicted
/// or released on the way. Arguments are borrowed for the call, which must not call the parser.
class HttpHandler {
  public:
    /// A chunk has completed a request line, but not its head. Only the line's parts can be read.
    virtual void on_request_line(const HttpMessage &) {}
    virtual void on_head(const HttpMessage &) {}
    virtual void on_body(const HttpMessage &, const BodyPiece &) {}
    /// The body has reached the end that its head gives, at this stream offset. Some receivers read
    /// on, so the message does not end yet.
    virtual void on_declared_end(uint64_t) {}
    virtual void on_end(const HttpMessage &, const MessageEnd &) {}
    /// This response, now ended, accepted a CONNECT or an upgrade. What follows in each direction
    /// is judged by its content, like a new connection.
    virtual void on_tunnel(const HttpMessage &) {}
    /// Something is malformed, but every byte is still passed on as its receiver will read it.
    virtual void on_anomaly(Anomaly) {}
    /// The receiver may read bytes in a way that the parser does not: a limit was reached, state
    /// was evicted, or receivers disagree. Pass it to `Control::report_uninspected`.
    virtual void on_uninspected(Anomaly anomaly) { on_anomaly(anomaly); }

    /// If not, bodies are only measured, which saves decompressing them.
    virtual bool wants_bodies() const { return true; }
    /// If so, a gzip or zlib body with a wrong checksum is not intact. Its bytes still come.
    virtual bool wants_checksums() const { return false; }

  protected:
    ~HttpHandler() = default;
};

/// What the parser knows of one connection. All zero is a new one, so it fits a `PerFlow`.
class HttpFlow {
  public:
    /// Says, before the first `feed`, that the first `size` bytes of this stream were not HTTP.
    void rule_out(Direction direction, uint64_t size) {
        _sides[direction].offset = size;
        _sides[direction].mode = Mode::other_protocol;
        _preamble.give_up(direction);
        _synchronized = true;
    }
    bool is_new() const { return _sides[to_server].offset == 0 && _sides[to_client].offset == 0; }
    /// Whether a message has been seen.
    bool recognised() const { return _recognised; }
    /// Whether this stream is not HTTP, so that `feed` returns at once.
    bool other_protocol(Direction direction) const {
        return _sides[direction].mode == Mode::other_protocol && _preamble.finished(direction);
    }
    /// Whether neither stream is HTTP. Once true, it stays true.
    bool other_protocol() const { return other_protocol(to_server) && other_protocol(to_client); }
    /// Whether the stream has stopped inside a message, or inside what looks like the start of one.
    bool in_message(Direction direction) const { return _sides[direction].in_message; }
    /// Whether its latest bytes are the first of the stream or of a tunnel, and begin no message yet.
    bool undecided(Direction direction) const { return _sides[direction].undecided; }

  private:
    friend class HttpParser;

    enum class Mode : uint8_t {
        fresh,   ///< a message must start here, or else the stream is not HTTP
        between, ///< a message must start here, or else the stream is malformed
        resync,  ///< the position of the next message is unknown; look for a start line
        body,
        optional_body, ///< either the next message starts here, or more of this one follows
        stray,         ///< beyond the end of a response, until a status line comes
        other_protocol
    };
    /// Whether the server has sent a response that no request asked for.
    enum class Extra : uint8_t {
        none,
        possible, ///< its bytes before the latest request ended like the start of a status line
        seen,
        followed_by_request
    };
    struct Side {
        uint64_t offset;       ///< just past the bytes so far
        uint64_t decompressed; ///< bytes, from all of its bodies
        PoolHandle reader;     ///< while in a head, a body or a line
        /// Where the reader was last. It may have been evicted since, so this is only prefetched.
        const void *reader_address;
        Mode mode;
        bool in_message;
        bool undecided;
    };

    std::array<Side, 2> _sides;
    HttpPairing _pairing;
    Preamble _preamble;
    uint32_t _first_in_tunnel; ///< the number of the first transaction in the latest tunnel
    Extra _extra_response;
    bool _recognised;
    bool _saw_request;
    bool _midstream;
    bool _synchronized; ///< no message can have been missed
    /// In this midstream flow, the end that seemed to be the server sends the requests.
    bool _reversed;
    bool _simple; ///< the latest request was HTTP/0.9, whose answer has no head
};

/// One for each engine. It reuses its buffers, and copies only a head whose message goes on in a
/// later chunk.
class HttpParser {
  public:
    HttpParser(const ParserLimits &limits, ParserCounters &counters);
    ~HttpParser();

    /// `midstream` says that the stream's start was not seen, so offset 0 may be inside a message.
    /// With the `data` event that the chunk came from, it pairs messages better in a capture that
    /// has lost some.
    void feed(HttpFlow &flow, Direction direction, const Chunk &chunk, HttpHandler &handler,
              bool midstream = false, const Event *event = nullptr);
    /// Takes the `packet` event of a segment that waits behind a hole, and saves its acknowledgment
    /// number for pairing messages.
    void note_segment(HttpFlow &flow, const Event &event);
    /// The stream is over, which ends its message. `end` is the chunk of a `close` event.
    void close(HttpFlow &flow, Direction direction, const Chunk &end, HttpHandler &handler);
    /// Frees what is kept for the flow, and zeroes it.
    void release(HttpFlow &flow);
    /// Fetches what is kept of this direction's message into the cache.
    void prefetch(const HttpFlow &flow, Direction direction) const;

    struct OpenMessage {
        const HttpMessage *head = nullptr;
        uint64_t body_size = 0; ///< so far
    };
    /// The message that is being read in this direction, if any. A request counts from its first
    /// line on, and a response from the end of its head. A handler may ask too.
    OpenMessage open_message(const HttpFlow &flow, Direction direction) const;

  private:
    class Stream;
    struct Shared;

    std::unique_ptr<Shared> _shared;
};

} // namespace weir::proto
