// Follows the records of DTLS connections (RFC 6347 and 9147) until they are encrypted.
#pragma once

#include <array>
#include <vector>

#include "proto/tls/fragments.hh"
#include "proto/tls/parser.hh"

namespace weir::proto {

/// What the parser knows of one connection. All zero is a new one.
class DtlsFlow {
  public:
    bool recognised() const { return _client.has_value(); }
    /// It is encrypted or it is not DTLS, so `datagram` returns at once.
    bool finished() const { return _finished; }
    /// Whether the end that sends in this direction has the client's role. After STUN, that may be
    /// the end which spoke second.
    bool is_client(Direction direction) const { return direction == _client.value_or(to_server); }

  private:
    friend class DtlsParser;

    struct Side {
        bool sent_hello;
        bool sent_certificates;
        bool encrypts;
    };

    PoolHandle _pending;
    std::array<Side, 2> _sides;
    std::optional<Direction> _client;
    uint8_t _datagrams; ///< before it was recognised
    bool _has_server_hello;
    bool _has_fragments; ///< `_pending` held some after the latest call
    bool _finished;
};

/// One for each engine. It calls `TlsHandler::on_hello` again if a client that is asked to repeat its
/// hello names another server, since a server remembers nothing of the first hello.
class DtlsParser {
  public:
    /// The most messages of one connection that may wait for fragments.
    static constexpr size_t most_pending = 8;

    DtlsParser(const ParserLimits &limits, ParserCounters &counters)
        : _limits(limits), _counters(counters),
          _pending(limits.memory, counters.evictions, limits.pools) {}

    /// Whether it starts with a handshake record that is in the clear.
    static bool may_begin(Bytes datagram);

    /// `is_whole` is false if the capture cut the datagram short, which is then no fault.
    void datagram(DtlsFlow &flow, Direction direction, Bytes payload, TlsHandler &handler,
                  bool is_whole = true);
    /// Frees what is kept for the flow, and zeroes it.
    void release(DtlsFlow &flow);

  private:
    class Reader;

    struct Message {
        Direction direction;
        uint8_t type;
        uint16_t number;
        uint32_t size;
        HandshakeFragments fragments{};
    };
    struct Pending {
        size_t footprint() const;

        std::vector<Message> messages; ///< the oldest first
        std::string server_name;       ///< in the latest ClientHello
    };

    ParserLimits _limits;
    ParserCounters &_counters;
    LruPool<Pending> _pending;
};

} // namespace weir::proto
