// Finds HTTP/1 messages in the two streams of TCP connections.
#pragma once

#include <array>
#include <memory>

#include "protocol/http_message.hh"
#include "protocol/limits.hh"
#include "protocol/shelf.hh"

namespace weir {

/// A piece of a body, without its chunk framing. A response's is also decompressed and, if it is
/// UTF-16 or UTF-32 text, narrowed to the low byte of each unit. Where the
/// pieces are cut depends on the packets; what they add up to does not.
struct HttpBody {
    /// Never empty. `offset` counts within the decoded body, and `gap` is what was lost of it.
    Chunk chunk;
    uint64_t stream_end = 0; ///< the stream offset just past the bytes that it came from
    bool verbatim = false;   ///< the whole body is as it stands in the stream
};

struct HttpEnd {
    uint64_t stream_end = 0; ///< the stream offset just past the message
    uint64_t body_size = 0;  ///< without chunk framing, before decompression, lost bytes included
    bool complete = true;    ///< false if the end of the message was never seen
};

/// Each message gives one `on_head`, any number of `on_body` and one `on_end`, unless it is evicted
/// or released on the way. Arguments are borrowed for the call, which must not call the parser.
class HttpHandler {
  public:
    virtual void on_head(const HttpMessage &) {}
    virtual void on_body(const HttpMessage &, const HttpBody &) {}
    virtual void on_end(const HttpMessage &, const HttpEnd &) {}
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

  protected:
    ~HttpHandler() = default;
};

/// What the parser knows of one connection. All zero is a new one, so it fits a `PerFlow`.
class HttpFlow {
  public:
    /// Whether a message has been seen.
    bool recognised() const { return _recognised; }
    /// Whether this stream is not HTTP, so that `feed` returns at once.
    bool foreign(Direction direction) const { return _sides[direction].mode == Mode::foreign; }
    /// Once both are foreign, they stay so.
    bool foreign() const { return foreign(to_server) && foreign(to_client); }

  private:
    friend class HttpParser;

    enum class Mode : uint8_t {
        fresh,   ///< a message must start here, or else the stream is foreign
        between, ///< a message must start here, or else it is a fault
        hunting, ///< the place was lost; look for a start line
        body,
        foreign
    };
    struct Side {
        Ticket reader;     ///< while in a head, a body or a line
        uint32_t messages; ///< interim responses apart
        Mode mode;
    };

    std::array<Side, 2> _sides;
    /// Bit n is about the nth latest request: the answers to HEAD and CONNECT have no body.
    uint64_t _heads, _connects;
    bool _recognised;
    bool _picked_up;
    bool _reversed; ///< it was picked up, and the end that seemed to be the server sends requests
    bool _simple;   ///< the latest request was HTTP/0.9, whose answer has no head
};

/// One for each engine. It allocates only while its stock of buffers grows, and copies only a head
/// whose message goes on in a later chunk.
class HttpParser {
  public:
    /// The most requests that may await their responses.
    static constexpr uint32_t pipeline_limit = 64;

    HttpParser(const ParserLimits &limits, ParserCounters &counters);
    ~HttpParser();

    /// Takes a `data` or a `close` event.
    void handle(HttpFlow &flow, const Event &event, HttpHandler &handler);
    /// `picked_up` says that the stream's start was not seen, so offset 0 may be inside a message.
    void feed(HttpFlow &flow, Direction direction, const Chunk &chunk, HttpHandler &handler,
              bool picked_up = false);
    /// The stream is over, which ends its message. `end` is the chunk of a `close` event.
    void close(HttpFlow &flow, Direction direction, const Chunk &end, HttpHandler &handler);
    /// Frees what is kept for the flow, and zeroes it.
    void release(HttpFlow &flow);

  private:
    class Stream;
    struct Shared;
    std::unique_ptr<Shared> _shared;
};

} // namespace weir
