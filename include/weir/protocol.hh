// How to add an application protocol: describe it in a `Protocol`, and write its `Parser`.
// docs/protocol-tutorial.md builds one.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "weir/arena.hh"
#include "weir/file.hh"
#include "weir/parser_limits.hh"
#include "weir/schema.hh"

namespace weir::proto {

class MessageListener;

/// A place where a protocol could begin.
struct Opening {
    enum Kind : uint8_t {
        start,     ///< the first bytes of a stream, or of a tunnel in it
        turn,      ///< an end speaks again after the other one has, as after STARTTLS
        midstream, ///< the bytes before these were not seen
        datagram   ///< the payload of a UDP datagram
    };

    Kind kind;
    Direction direction;
    Bytes bytes;     ///< as many as have arrived together, which may be only one
    unsigned number; ///< of the turn or the datagram, from 0
    const Flow &flow;
};

enum class Probe : uint8_t {
    yes, ///< the protocol may begin here, so its parser is started
    no,  ///< it will not begin in this direction
    more ///< it does not begin here, but may at a later opening
};

/// A connection that will be opened between the same two hosts as the one that announces it.
struct ExpectedFlow {
    std::string_view protocol; ///< see `Protocol::announced_by`
    Direction direction;       ///< `to_server` if the client of the announcing connection opens it
    uint16_t port;             ///< to which it is opened
    /// For its parser. The announcing parser may keep it, and add what it learns later.
    std::shared_ptr<Detail> detail;
};

/// What the parsers of one protocol share in one engine.
class ParserBudget {
  public:
    explicit ParserBudget(const ParserLimits &given) : limits(given) {}

    /// An object such as a pool of buffers, which is made from this budget at the first call. A
    /// protocol has one type of it.
    template <typename T>
    T &shared() {
        if (!_shared)
            _shared = std::make_shared<T>(*this);
        return *static_cast<T *>(_shared.get());
    }

    const ParserLimits limits;
    /// A parser adds to these, and they reach the handlers of the elements that read its flow.
    ParserCounters counters;

  private:
    std::shared_ptr<void> _shared;
};

/// What a parser may ask of the application layer during a call.
class ParserContext {
  public:
    /// The event that the call is made for.
    virtual const Event &event() const = 0;
    virtual ParserBudget &budget() = 0;
    /// Whether the stream may begin inside a message, because its start was not captured.
    virtual bool is_midstream() const = 0;
    /// How many bytes the stream had in this direction before the present event.
    virtual uint64_t offset(Direction) const = 0;

    // Recognition

    /// The bytes really are this protocol, so the flow gets its name as `app_proto`.
    virtual void confirm() = 0;
    /// There is nothing more to read, so the parser is not called again. Before `confirm`, this
    /// says that the stream is some other protocol.
    virtual void finish() = 0;
    /// Another protocol may begin at this offset, as in a tunnel, so the search starts again.
    virtual void upgrade(Direction, uint64_t offset) = 0;
    /// A tunnel that it opened has carried bytes which were not of this protocol. Unless another
    /// parser has named them, the flow's `app_proto` becomes `failed`.
    virtual void note_foreign_tunnel() {}
    /// The `Parser::current_transaction` that `Protocol::upgrades_from` has in this stream, or null.
    virtual Transaction *upgraded_transaction(Direction) { return nullptr; }
    /// Announces another connection. See `ExpectedFlows` for how long it is expected.
    virtual void expect(const ExpectedFlow &) {}
    /// The detail with which this connection was announced. Only the first call gets it.
    virtual std::shared_ptr<Detail> claim_expectation() { return nullptr; }
    /// The `flow_id` of this flow's records.
    virtual uint64_t flow_id() const { return 0; }
    /// The protocol that the flow had before its present one, as before STARTTLS; else empty.
    virtual std::string_view former_app_proto() const { return {}; }

    // Events. Each is numbered by its place in `Protocol::events`.

    /// Whether anything subscribes to it for this flow. If not, its work can be skipped.
    virtual bool wanted(uint32_t event) const = 0;
    /// Whether anything may ask for `Parser::summary`. It is false if only rules read the flow.
    virtual bool summary_wanted() const = 0;
    /// Subscribers run after the parser has returned, so a transaction and all that it points to
    /// must be in here. The bytes that the parser was called with last just as long.
    virtual Arena &arena() = 0;
    virtual void raise(uint32_t event, Transaction &transaction) = 0;
    /// Raises `error` for a fault after which every byte is still read as its receiver reads it.
    virtual void report(Anomaly) = 0;
    /// Raises `error` for bytes that could not be read. See `EventSpec::is_inspected`.
    virtual void report_uninspected(Anomaly) = 0;

    // Nested streams

    virtual bool stream_wanted(uint32_t event) const = 0;
    virtual StreamId open_stream() = 0;
    /// Passes on the next bytes, which it copies if it must. The transaction may be null.
    virtual void stream_data(uint32_t event, StreamId, Direction, const Chunk &, Transaction *) = 0;
    /// One direction has reached its true end. `end` has its length, and the bytes lost before it.
    virtual void close_stream(uint32_t event, StreamId, Direction, const Chunk &end) = 0;
    /// Call it once for each stream that was opened, whether or not that was closed.
    virtual void end_stream(uint32_t event, StreamId) = 0;

    // Files. They are hashed during these calls, so their bytes need not last.

    /// Whether anything extracts this flow's files. See `Protocol::carries_files`.
    virtual bool files_wanted() const = 0;
    /// Each file must later be closed or discarded. Any number may be open at once.
    virtual StreamId open_file(const FileInfo &) = 0;
    /// Passes on the next bytes. Those that the offsets skip are a gap.
    virtual void file_data(StreamId file, const Chunk &) = 0;
    virtual void close_file(StreamId file, const FileEnd &) = 0;
    /// The bytes were no file after all, so they get no record.
    virtual void discard_file(StreamId file) = 0;

    /// For the protocols that rules read. It is null if no rules read this flow.
    virtual MessageListener *listener() = 0;

  protected:
    ~ParserContext() = default;
};

/// How far a parser has come in one direction.
struct ParserPosition {
    bool is_confirmed = false;
    bool is_ruled_out = false; ///< this direction is some other protocol
    bool is_in_message = false;
    /// The latest bytes are the first of the stream or of a tunnel, and begin no message yet.
    bool is_undecided = false;
};

/// Reads one connection, in both directions. It must not throw, and must bound what it keeps.
class Parser {
  public:
    virtual ~Parser() = default;

    /// The next bytes of a stream. The result must not depend on where chunks are cut.
    virtual void data(Direction, const Chunk &, ParserContext &) {}
    /// `is_whole` is false if the capture has cut the datagram short.
    virtual void datagram(Direction, Bytes, bool /*is_whole*/, ParserContext &) {}
    /// One direction is over. `end` has its length, and the bytes lost before it.
    virtual void close(Direction, const Chunk & /*end*/, ParserContext &) {}
    /// The flow is over, so whatever waits for more must be raised now.
    virtual void end(ParserContext &) {}
    /// A parser has called `ParserContext::upgrade`, so the next bytes of this direction begin a
    /// tunnel. A parser that has not found its protocol yet may look for it there.
    virtual void tunnel_begins(Direction) {}
    /// A call for this direction is likely to follow soon, so it may prefetch what it points to.
    virtual void expect_data(Direction) const {}
    /// The event's TCP segment waits behind a hole. See `Protocol::reads_early_segments`.
    virtual void early_segment(ParserContext &) {}

    /// The latest values of the fields, for `FlowLog(WITH ...)` and for expressions under other
    /// events. It may be null, and need only last until the next call of any parser.
    virtual const Transaction *summary() const { return nullptr; }
    /// For an alert on the bytes of this direction: a copy, in the arena, of the transaction that is
    /// being read there, or else of the latest. It may be null, and may be asked for during a call.
    virtual Transaction *current_transaction(Direction, Arena &) const { return nullptr; }
    virtual ParserPosition position(Direction) const { return {}; }

  private:
    friend class AppLayer;

    // The application layer keeps these here, so that they reach the cache with the parser.
    Parser *_next = nullptr;
    std::array<uint64_t, 2> _offsets{}; ///< just past the bytes that it has been given
    uint8_t _protocol = 0;
    bool _is_confirmed = false;
    bool _is_finished = false;
    bool _is_announced = false; ///< it has named its flow
};

/// How the application layer makes a parser in its own memory. `parser_type` gives one.
struct ParserType {
    size_t size = 0;
    Parser *(*construct)(void *memory, ParserContext &) = nullptr;
};

/// `T` derives from `Parser`. Its constructor may take the `ParserContext`.
template <typename T>
ParserType parser_type() {
    return {sizeof(T), [](void *memory, [[maybe_unused]] ParserContext &context) -> Parser * {
                if constexpr (std::is_constructible_v<T, ParserContext &>)
                    return new (memory) T(context);
                else
                    return new (memory) T();
            }};
}

struct Protocol : Schema {
    /// It sees the bytes as they arrive, and none are held back for it. So it answers `yes` as long
    /// as they could begin the protocol, and the parser then calls `confirm` or `finish`.
    Probe (*probe)(const Opening &) = nullptr;
    ParserType parser{};
    bool reads_streams = true;
    bool reads_datagrams = false;
    /// It wants the headers of TCP segments that come out of order. Those are gone by the time
    /// that their bytes are delivered.
    bool reads_early_segments = false;
    /// For the protocols that rules read: whether these bytes plainly begin a message.
    bool (*starts_message)(Bytes) = nullptr;
    /// Its parser calls `ParserContext::open_file`, so `ExtractFiles` runs it.
    bool carries_files = false;
    /// The protocol that announces its connections with `ParserContext::expect`, if any. That one's
    /// parser then runs whenever this protocol is read, and only expected flows are probed.
    const Protocol *announced_by = nullptr;
    /// The protocol in which a connection may agree to change to this one, if any. That one's parser
    /// then runs whenever this protocol is read, and calls `ParserContext::upgrade`.
    const Protocol *upgrades_from = nullptr;
    /// The `app_proto` of its flows, if that is not its name.
    std::string_view app_proto{};

    /// The protocol whose parser must run for this one to be found, or null.
    const Protocol *prerequisite() const { return announced_by ? announced_by : upgrades_from; }
};

/// The number of protocols that a process can have.
constexpr size_t max_protocols = 32;

/// The built-in protocols, and then those of packages.
const std::vector<const Protocol *> &protocols();
/// Null if there is none of this name.
const Protocol *find_protocol(std::string_view name);
/// Adds one for the graphs that are configured afterwards. It must outlive them. Throws
/// `std::invalid_argument` if its name is taken or its description is incomplete.
void register_protocol(const Protocol &protocol);

} // namespace weir::proto
