// The subscribers that the application layer works for, and how one joins a plan.
#pragma once

#include <tuple>

#include "proto/file_listener.hh"
#include "proto/message_listener.hh"
#include "proto/transaction_listener.hh"
#include "weir/plan.hh"

namespace weir::proto {

class AppLayer;

/// Reads the raw stream too, in step with the parsers. It lasts for one `data` or `close` event.
class StreamListener : public MessageListener {
  public:
    virtual void after_parsing() = 0;
    /// Whether an inline chain must block the flow, now that the parser of HTTP/1 or of a
    /// mail's parts could not read some bytes.
    virtual bool must_block(Anomaly anomaly) = 0;

  protected:
    ~StreamListener() = default;
};

/// The layer calls it in place of the event that it names. It still gets its `also` events.
class LayerClient : public Subscriber {
  public:
    LayerClient(std::vector<const Protocol *> protocols, ParserCounters &counters)
        : _protocols(std::move(protocols)), _counters(counters) {}

    void handle(const Event &, Control &) override {}
    /// The branch on which it raises an event of a protocol, if it does.
    virtual std::optional<uint32_t> branch_of(const Protocol &, uint32_t /*event*/) const {
        return std::nullopt;
    }
    /// Whether it follows the parsers through a `StreamListener`.
    virtual bool has_stream_listener() const { return false; }
    /// If so, a `data` or `close` event is about to be parsed. Null means that it needs no parsing.
    virtual StreamListener *before_parsing(const Event &, Control &) { return nullptr; }
    /// The parsers have read a UDP packet. See `AppLayer::parses_datagram`.
    virtual void after_datagram(const Event &, Control &) {}
    /// It follows `expect_data`, once what that has asked for is in the cache.
    virtual void expect_parsing(uint32_t /*slot*/, Direction) const {}

    /// Valid once the engine has been made.
    const AppLayer &layer() const { return *_layer; }

  protected:
    /// Call it from the constructor, to get the files of its protocols.
    void listen_to_files(FileListener &listener) { _file_listener = &listener; }
    /// A client that has a stream listener calls it from its constructor.
    void listen_to_transactions(TransactionListener &listener) { _transactions = &listener; }

  private:
    friend class AppLayer;

    std::vector<const Protocol *> _protocols;
    ParserCounters &_counters; ///< for the flows that it is subscribed to
    const AppLayer *_layer = nullptr;
    FileListener *_file_listener = nullptr;
    TransactionListener *_transactions = nullptr;
};

/// The limits that an element sets for a parser.
struct ParserSettings {
    uint64_t memory = 0; ///< for all engines; 0 follows the process's cap
    uint64_t head_size = ParserLimits().head_size;
    uint64_t inflate_size = ParserLimits().inflate_size;
    uint32_t inflate_ratio = ParserLimits().inflate_ratio;

    bool operator==(const ParserSettings &other) const {
        return std::tie(memory, head_size, inflate_size, inflate_ratio) ==
               std::tie(other.memory, other.head_size, other.inflate_size, other.inflate_ratio);
    }
};

/// What a client asks of the layer.
struct LayerRequest {
    std::vector<const Protocol *> protocols;
    /// Without them, it takes the parsers as other clients have set them up.
    std::optional<ParserSettings> settings;
    bool has_stream_listener = false;
};

/// Adds a subscription whose subscriber is a `LayerClient`. It shares the application layer of the
/// other clients that name the same event, unless it sets other limits for a parser than they do.
NodeId add_layer_client(Plan &plan, NodeId parent, Subscription client,
                        const LayerRequest &request);

} // namespace weir::proto
