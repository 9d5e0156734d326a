// Follows the records of TLS connections until they are encrypted.
#pragma once

#include <array>

#include "proto/cow_buffer.hh"
#include "weir/parser_limits.hh"
#include "proto/preamble.hh"
#include "base/lru_pool.hh"
#include "proto/tls/certificate.hh"
#include "proto/tls/hello.hh"
#include "weir/event.hh"

namespace weir::proto {

/// The messages that the rule keyword `ssl_state` names, as bits.
namespace tls_state {
enum : uint8_t {
    client_hello = 1,
    server_hello = 2,
    client_keyx = 4,
    server_keyx = 8,
    unknown = 16
};
} // namespace tls_state

/// The bit that stands for a version in a set of them. It is 0 for an unknown one.
constexpr uint8_t tls_version_bit(uint16_t version) {
    if (version >= TlsHello::ssl_3 && version <= TlsHello::tls_1_3)
        return 2U << (version - TlsHello::ssl_3);
    return version == TlsHello::ssl_2 ? 1 : 0;
}

/// Each of the first four is called at most once for each end. Arguments are borrowed for the call.
class TlsHandler {
  public:
    /// The first ClientHello, and the ServerHello that is not a request to retry.
    virtual void on_hello(const TlsHello &) {}
    /// An end's certificates, which begin with its own. TLS 1.3 encrypts them.
    virtual void on_certificates(const CertificateChain &, bool /*of_client*/) {}
    virtual void on_key_exchange(bool /*of_client*/) {}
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
    /// A turn has opened with a record of the handshake, which may yet prove malformed.
    bool has_begun_hello() const { return _has_begun_hello; }
    /// It is encrypted or it is not TLS, so `feed` returns at once.
    bool finished() const { return _finished; }
    /// Whether the end that sends in this direction has the client's role.
    bool is_client(Direction direction) const {
        const Side &other = _sides[direction == to_server ? to_client : to_server];
        const Side &own = _sides[direction];
        return own.sent_hello     ? !own.is_server
               : other.sent_hello ? other.is_server
                                  : direction == to_server;
    }
    /// The `tls_state` of each message that has begun in this end's latest turn to speak.
    uint8_t states(Direction direction) const { return _finished ? 0 : _sides[direction].states; }
    /// The version in the header of this end's latest record, or 0.
    uint16_t record_version(Direction direction) const { return _sides[direction].record_version; }
    /// The `tls_version_bit` of each version that a record's header or the start of a hello has had.
    uint8_t versions_seen() const { return _versions_seen; }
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
        uint16_t record_version;
        uint8_t states;
        uint8_t header_size;
        uint8_t message_header_size;
        uint8_t record_type;
        Mode mode;
        bool changed_cipher : 1;
        bool sent_data : 1;
        bool is_server : 1;
        bool sent_hello : 1;
        bool sent_certificates : 1;
        bool sent_key_exchange : 1;
        bool in_ssl2_hello : 1;
        bool lost_handshake : 1; ///< where its next message starts is unknown
    };

    std::array<Side, 2> _sides;
    Preamble _preamble;
    uint16_t _version; ///< from the ServerHello
    uint8_t _versions_seen;
    uint8_t _turns;
    Direction _speaker;
    bool _recognised : 1;
    bool _has_begun_hello : 1;
    bool _finished : 1;
    bool _saw_client_hello : 1;
    bool _is_ssl2 : 1; ///< the latest hello allows no later version
    bool _retrying : 1;
};

/// One for each engine. A handshake is looked for wherever an end starts to speak, early in a
/// connection, which finds it after STARTTLS and CONNECT too, and straight after a `Preamble`.
class TlsParser {
  public:
    TlsParser(const ParserLimits &limits, ParserCounters &counters)
        : _limits(limits), _counters(counters),
          _messages(limits.memory, counters.evictions, limits.pools) {}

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
