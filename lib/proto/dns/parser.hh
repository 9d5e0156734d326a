// Finds DNS messages in UDP datagrams and TCP streams.
#pragma once

#include "proto/dns/message.hh"
#include "proto/cow_buffer.hh"
#include "weir/parser_limits.hh"
#include "base/lru_pool.hh"
#include "weir/event.hh"

namespace weir::proto {

class DnsHandler {
  public:
    /// The message is borrowed for the call. In a flow that is known to be DNS, one with a fault
    /// is passed on as far as it could be read, after its anomaly.
    virtual void on_message(const DnsMessage &) {}
    /// `bad_message` or `message_limit`.
    virtual void on_anomaly(Anomaly) {}

  protected:
    ~DnsHandler() = default;
};

/// What the parser knows of one flow. All zero is a new one, so it fits a `PerFlow`.
class DnsFlow {
  public:
    bool recognised() const { return _recognised; }
    /// Says that the flow uses a port of DNS, so that any message which parses is believed.
    void note_usual_port() { _on_usual_port = true; }
    /// It is not DNS, so the parser returns at once.
    bool other_protocol() const {
        return !_recognised && (_misses == most_misses || (_sides[0].lost && _sides[1].lost));
    }

  private:
    friend class DnsParser;

    /// How many datagrams, or attempts after a gap, may fail to parse before a flow is taken for
    /// another protocol.
    static constexpr uint8_t most_misses = 4;

    struct Side {
        PoolHandle message; ///< with its two bytes of length
        uint32_t unwanted;  ///< what is left of a message that a gap has damaged
        bool lost;          ///< where the next message starts is unknown
    };

    std::array<Side, 2> _sides;
    uint8_t _misses;
    bool _recognised;
    bool _on_usual_port;
};

/// One for each engine.
class DnsParser {
  public:
    DnsParser(const ParserLimits &limits, ParserCounters &counters)
        : _counters(counters), _partial(limits.memory, counters.evictions, limits.pools) {}

    /// `whole` is false if the capture cut the datagram short. It is then not reported as
    /// malformed.
    void datagram(DnsFlow &flow, Bytes payload, DnsHandler &handler, bool whole = true);
    void feed(DnsFlow &flow, Direction direction, const Chunk &chunk, DnsHandler &handler);
    /// Frees what is kept for the flow, and zeroes it.
    void release(DnsFlow &flow);

  private:
    void skip(DnsFlow::Side &side, uint64_t gap);
    void gather(DnsFlow &flow, DnsFlow::Side &side, std::string_view &input, DnsHandler &handler);
    bool deliver(DnsFlow &flow, Bytes wire, bool unconfirmed, DnsHandler &handler,
                 bool whole = true);

    ParserCounters &_counters;
    LruPool<CowBuffer> _partial;
    DnsMessage _message;
};

} // namespace weir::proto
