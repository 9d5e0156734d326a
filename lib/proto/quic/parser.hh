// Reads the hellos out of the datagrams of QUIC connections.
#pragma once

#include <array>
#include <vector>

#include "base/lru_pool.hh"
#include "proto/quic/fields.hh"
#include "proto/tls/fragments.hh"
#include "weir/parser_limits.hh"
#include "weir/quic_keys.hh"

namespace weir::proto {

class QuicHandler {
  public:
    /// A packet that names its version, and that does not follow its sender's hello.
    virtual void on_packet(QuicDetail packet, bool of_client) = 0;
    /// A packet is one that its receiver discards.
    virtual void on_anomaly(Anomaly) = 0;
    /// The receiver may read a hello that was not read here, or read it differently.
    virtual void on_uninspected(Anomaly) = 0;

  protected:
    ~QuicHandler() = default;
};

/// What the parser knows of one flow. All zero is a new one.
class QuicFlow {
  private:
    friend class QuicParser;

    PoolHandle _attempts;
    Direction _client;   ///< the direction in which the client sends
    bool _has_fragments; ///< `_attempts` held some after the latest call
};

/// One for each engine.
class QuicParser {
  public:
    static constexpr uint64_t longest_hello = 64 << 10;
    /// The most packets of one datagram that are read.
    static constexpr unsigned most_packets = 16;
    /// The most sets of keys that are kept for one flow.
    static constexpr size_t most_attempts = 8;

    QuicParser(const ParserLimits &limits, ParserCounters &counters)
        : _counters(counters), _attempts(limits.memory, counters.evictions, limits.pools) {}

    /// `is_whole` is false if the capture cut the datagram short, which is then no fault.
    void datagram(QuicFlow &flow, Direction direction, Bytes payload, QuicHandler &handler,
                  bool is_whole = true);
    /// Frees what is kept for the flow, and zeroes it.
    void release(QuicFlow &flow);

  private:
    class Reader;

    /// What one end has sent in its Initial packets.
    struct Side {
        std::optional<QuicKeys> keys;
        uint32_t keyed_version = 0;
        uint32_t last_number = 0;
        HandshakeFragments handshake;
        size_t consumed = 0; ///< the size of the hellos of Google's that have been read from it
        bool is_done = false;
    };
    /// The Initial packets whose keys come from one connection ID. A client makes another attempt
    /// after a Retry, and with each further connection from the same port.
    struct Attempt {
        bool has_fragments() const;

        std::string keying_id;
        std::array<Side, 2> sides{}; ///< by the direction in which each sends
    };
    struct Attempts {
        size_t footprint() const;

        std::vector<Attempt> list; ///< the newest first
    };

    ParserCounters &_counters;
    LruPool<Attempts> _attempts;
    std::vector<uint8_t> _decrypted;
};

} // namespace weir::proto
