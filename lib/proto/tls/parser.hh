// Follows the records of TLS connections until they are encrypted.
#pragma once

#include <array>

#include "proto/cow_buffer.hh"
#include "weir/parser_limits.hh"
#include "proto/preamble.hh"
#include "base/lru_pool.hh"
#include "proto/tls/hello.hh"
#include "weir/event.hh"

namespace weir::proto {

/// Each of the first three is called at most once for a flow. Arguments are borrowed for the call.
class TlsHandler {
  public:
    /// The first ClientHello, and the ServerHello that is not a request to retry.
    virtual void on_hello(const TlsHello &) {}
    /// The server's own certificate, in DER. TLS 1.3 encrypts it, so it is not seen there.
    virtual void on_certificate(Bytes) {}
    /// Both ends have begun to encrypt. One end cannot bring this about alone.
    virtual void on_encrypted() {}
    /// A record or a message is malformed.
    virtual void on_anomaly(Anomaly) {}
    /// A hello or a certificate was not read, at a limit or after an eviction.
    virtual void on_uninspected(Anomaly anomaly) { on_anomaly(anomaly); }

  protected:
    ~TlsHandler() = default;
};

/// What the parser knows of one connection. All zero is a new one, so it fits a `PerFlow`.
class TlsFlow {
  public:
    bool recognised() const { return _recognised; }
    /// It is encrypted or it is not TLS, so `feed` returns at once.
    bool finished() const { return _finished; }
    /// A record may start at the next byte of this direction, although no new turn does.
    void expect_record(Direction direction) {
        if (_sides[direction].mode == Mode::waiting)
            _sides[direction].mode = Mode::trying;
    }

  private:
    friend class TlsParser;

    enum class Mode : uint8_t {
        waiting,  ///< for this end's next turn to speak
        trying,   ///< a record may start here
        resync,   ///< the place was lost; a record may start at any byte
        guessing, ///< in the first record after `trying` or `resync`
        sure
    };
    struct Side {
        uint64_t header;    ///< the latest bytes of a record's header
        PoolHandle message; ///< a handshake message that is being kept
        uint32_t message_header;
        uint32_t message_left;
        uint32_t resync_bytes; ///< bytes searched since the last gap
        uint16_t record_left;
        uint8_t header_size;
        uint8_t message_header_size;
        uint8_t record_type;
        Mode mode;
        bool changed_cipher : 1;
        bool sent_data : 1;
        bool is_server : 1;
        bool lost_handshake : 1; ///< where its next message starts is unknown
    };

    std::array<Side, 2> _sides;
    Preamble _preamble;
    uint16_t _version; ///< from the ServerHello
    uint8_t _turns;
    Direction _speaker;
    bool _recognised : 1;
    bool _finished : 1;
    bool _saw_client_hello : 1;
    bool _saw_certificate : 1;
    bool _retrying : 1;
};

/// One for each engine. A handshake is looked for wherever an end starts to speak, early in a
/// connection, which finds it after STARTTLS and CONNECT too, and straight after a `Preamble`.
class TlsParser {
  public:
    TlsParser(const ParserLimits &limits, ParserCounters &counters)
        : _limits(limits), _counters(counters), _messages(limits.memory, counters.evictions) {}

    /// `midstream` says that the stream's start was not seen.
    void feed(TlsFlow &flow, Direction direction, const Chunk &chunk, TlsHandler &handler,
              bool midstream = false);
    /// Frees what is kept for the flow, and zeroes it.
    void release(TlsFlow &flow);

  private:
    class Stream;

    ParserLimits _limits;
    ParserCounters &_counters;
    LruPool<CowBuffer> _messages;
};

} // namespace weir::proto
