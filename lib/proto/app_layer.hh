// The application layer: it finds out which protocol a stream has, and parses it once for all of
// its clients. app_layer.cc drives the parsers, and parser_context.cc has what they ask for.
#pragma once

#include <deque>
#include <map>

#include "base/pool_group.hh"
#include "base/slab.hh"
#include "proto/expected_flows.hh"
#include "proto/layer_client.hh"
#include "proto/probe_state.hh"
#include "weir/per_stream.hh"

namespace weir::proto {

struct LayerSetup {
    struct Use {
        std::optional<ParserSettings> settings;
        bool has_stream_listener = false;
    };

    std::map<const Protocol *, Use> protocols;
    bool is_nested = false;     ///< its streams are those that a filter finds
    bool has_streams = false;   ///< it gets `data` events
    bool has_datagrams = false; ///< it gets the payloads of UDP
    Hook datagram_hook = Hook::sender;
};

/// Each engine has one for each event that its clients name.
///
/// The probes leave most streams with one parser. Where several protocols fit the first bytes, each
/// parser runs until it finds that the stream is not its own. One protocol never rules out another,
/// since a sender could then escape inspection by opening like a different protocol.
class AppLayer final : public Subscriber {
  public:
    AppLayer(const LayerSetup &setup, const Options &options);
    AppLayer(const AppLayer &) = delete;
    AppLayer &operator=(const AppLayer &) = delete;
    ~AppLayer() override;

    void add_client(NodeId node, Subscriber &subscriber) override;
    void stand_in_for(const Subscriber &successor) override;
    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    SlotArray hot_state() const override;
    void expect_data(uint32_t slot, Direction) const override;

    struct Spoken {
        ProtocolSet confirmed;
        ProtocolSet running; ///< their parsers have begun, and have not ruled themselves out
    };
    Spoken spoken_in(uint32_t slot) const {
        const Stream &stream = _streams.own(slot);
        return {stream.confirmed, stream.started};
    }
    /// Whether this event of a flow is a datagram that the layer parses for a client's transaction
    /// listener. If so, it calls `after_datagram`.
    bool parses_datagram(const Event &event, const LayerClient &client) const {
        return event.flow->key.protocol == protocol::udp && event.kind == EventKind::packet &&
               (client._transactions->protocols() & _datagram_protocols) != 0;
    }
    /// See `Parser::current_transaction`. Of these protocols, the one that is nested deepest gives it.
    const Transaction *current_transaction(uint32_t slot, ProtocolSet protocols,
                                           Direction direction, Arena &arena) const;
    /// See `Parser::summary`.
    const Transaction *summary(uint32_t slot, const Protocol &protocol) const;
    ParserPosition position(uint32_t slot, const Protocol &protocol, Direction direction) const;

  private:
    class Context;

    struct alignas(64) Stream {
        Parser *parsers;              ///< a list, in the order of the registry
        std::array<uint64_t, 2> next; ///< by direction: the offset just past the bytes so far
        ProtocolSet started;          ///< the protocols of `parsers`
        ProtocolSet confirmed;        ///< those that have called `confirm`, even if they are gone
        ProbeState probe;
        bool is_upgraded;
        std::array<bool, 2> is_closed; ///< by direction
    };
    struct Installed {
        const Protocol *protocol;
        ParserBudget *budget; ///< null for a protocol that no client has asked for
        Slab memory;          ///< of its parsers
    };
    struct Client {
        NodeId node;
        LayerClient *subscriber;
        ProtocolSet protocols;
        /// By protocol and event: the branch on which it raises that, if it does.
        std::vector<std::vector<std::optional<uint32_t>>> branches;
        bool has_listener;
        StreamListener *listener; ///< for the event that is being handled
        ProtocolSet listened_to;  ///< what its listeners read of that event
    };

    void install(const LayerSetup &setup, const std::function<ParserLimits(size_t)> &limits);
    ParserBudget &add_budget(ParserLimits limits, const LayerSetup::Use &use);
    bool concerns(const Event &event) const;
    void pass_on_expectations();
    void begin_event(const Event &event, Control &control);
    bool starts_listening(Client &client, const Event &event, Control &control);
    void end_event();
    void read_chunk(Direction direction, Chunk chunk);
    void read_tunnels(Direction direction, const Chunk &chunk);
    void read_section(Direction direction, const Chunk &rest, size_t section);
    uint64_t section_end(size_t section) const;
    void read_close(Direction direction, Chunk end);
    void read_datagram(const Packet &packet);
    void read_early_segment();
    ProtocolSet start_parsers(const ProbeState::Question &question, Direction, Bytes bytes);
    void start_parser(unsigned number);
    template <typename Call>
    void call_parsers(ProtocolSet protocols, Call &&call);
    void pass_on_counts(unsigned number);
    void remove_ruled_out();
    bool is_exhausted() const;
    void retire_nested_stream();

    bool is_midstream() const;
    const Parser *find_parser(const Stream &stream, const Protocol &protocol) const;
    ProtocolSet set_of(const Protocol &protocol) const;
    void destroy(Parser &parser);
    void free_parsers(Stream &stream);

    LayerSetup _setup;
    const bool _has_stack;  ///< so that other flows than those of TCP may have streams
    base::PoolGroup _pools; ///< it outlives the budgets, whose pools are in it
    std::deque<ParserBudget> _budgets;
    std::vector<Installed> _protocols; ///< by their bits in a `ProtocolSet`
    ProtocolSet _stream_protocols = 0;
    ProtocolSet _datagram_protocols = 0;
    ProtocolSet _early_segment_protocols = 0;
    ProtocolSet _announced_protocols = 0; ///< see `Protocol::announced_by`
    std::vector<Client> _clients;
    bool _has_summary_client = false; ///< one without a listener, which needs parsers to the end
    PerStream<Stream> _streams;
    ExpectedFlows _expected_flows;
    uint32_t _slots_used = 0;
    /// The latest calls of `expect_data`, as a slot and a direction.
    mutable std::array<std::pair<uint32_t, Direction>, 4> _expected{};
    mutable size_t _expected_count = 0;
    StreamId _last_stream_id = own_stream;

    // The event that is being handled.
    const Event *_event = nullptr;
    Control *_control = nullptr;
    Stream *_stream = nullptr;
    std::vector<const Client *> _active; ///< the clients that get it
    ProtocolSet _wanted = 0;             ///< what those read
    ProtocolSet _listened_to = 0;        ///< what their stream listeners read
    ProtocolSet _summarised = 0;         ///< what the others read
    ProtocolSet _to_remove = 0;
    std::vector<uint64_t> _upgrades; ///< the offsets in its direction at which tunnels begin
    bool _has_reached_copy_limit = false;
};

} // namespace weir::proto
