// What a subscriber is told.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/flow.hh"

namespace weir::engine {

enum class EventKind : uint8_t {
    packet, ///< a packet of a flow; raised on both hooks
    orphan, ///< a packet that belongs to no flow
    start,
    state,  ///< one TCP end changed state: the sender or the receiver, as the hook says
    rexmit, ///< a segment that overlaps what its receiver already has
    data,   ///< the next bytes of a stream; never empty
    close,  ///< a stream that had bytes or gaps is over
    error,
    timer,
    end,
    layer,   ///< any event of a generated layer
    datagram ///< the payload of a packet whose flow has no stream, such as UDP or ICMP
};
constexpr size_t event_kind_count = static_cast<size_t>(EventKind::datagram) + 1;

/// A packet is seen twice: once its sender's state is updated, and once its receiver's is.
enum class Hook : uint8_t { sender, receiver };

/// A set of built-in events, each on one hook or on both.
class EventSet {
  public:
    static constexpr unsigned size = event_kind_count * 2;
    static constexpr unsigned index(EventKind kind, Hook hook) {
        return static_cast<unsigned>(kind) * 2 + static_cast<unsigned>(hook);
    }

    constexpr EventSet() = default;
    constexpr EventSet(EventKind kind) : _bits(3U << index(kind, Hook::sender)) {}
    constexpr EventSet(EventKind kind, Hook hook) : _bits(1U << index(kind, hook)) {}

    constexpr bool empty() const { return _bits == 0; }
    constexpr bool has(unsigned at) const { return (_bits >> at & 1) != 0; }
    constexpr bool meets(EventSet other) const { return (_bits & other._bits) != 0; }
    constexpr bool operator==(EventSet other) const { return _bits == other._bits; }
    constexpr EventSet operator|(EventSet other) const { return other |= *this; }
    constexpr EventSet &operator|=(EventSet other) {
        _bits |= other._bits;
        return *this;
    }

  private:
    uint32_t _bits = 0;
};

/// Tells a flow's streams apart. A filter numbers those that it finds inside another stream, such
/// as the bodies of HTTP messages.
using StreamId = uint32_t;
/// The stream that the flow's packets carry.
constexpr StreamId own_stream = 0;

/// A piece of a stream.
struct Chunk {
    Bytes bytes;
    uint64_t offset = 0; ///< of the first byte
    uint64_t gap = 0;    ///< bytes lost just before `offset`

    /// The gap for a reader that has had the stream only up to `next`.
    uint64_t gap_after(uint64_t next) const { return offset > next ? offset - next : 0; }
};

/// What an alert is about. The filter that raises the alert owns it.
struct Signature {
    uint32_t gid = 1;
    uint32_t id = 0;
    uint32_t rev = 0;
    uint32_t severity = 3;
    std::string message;
    std::string category;
    /// The keys and values of a rule's `metadata`, in the rule's order. A key may repeat.
    std::vector<std::pair<std::string, std::string>> metadata{};
    /// The end of the alert's traffic that is attacked, if the rule has a `target`.
    enum class Target : uint8_t { unknown, source, destination } target = Target::unknown;
};

/// The base of what a filter adds to its events, such as a parsed message.
struct Detail {
    virtual ~Detail() = default;
};

/// The `match_end` of an alert whose place in its stream is not known, such as one of Snort's.
constexpr uint64_t no_offset = UINT64_MAX;

/// Everything that an event points to is borrowed for the call.
///
/// | kind     | chunk                                                              |
/// |----------|--------------------------------------------------------------------|
/// | `data`   | the bytes                                                          |
/// |`datagram`| the payload, as far as it was captured                             |
/// | `rexmit` | the resent bytes and their offset                                  |
/// | `close`  | no bytes; the stream's length, and the bytes lost at its end       |
/// | `error`  | for a gap: no bytes; where the stream resumes, and the bytes lost  |
struct Event {
    /// For a filter's event, the built-in one that caused it. A nested stream has its own `data`,
    /// `close` and `end`.
    EventKind kind = EventKind::packet;
    Hook hook = Hook::receiver;
    Direction direction = to_server;        ///< of the packet or stream; for `state`, of the packet
    bool filtered = false;                  ///< raised by a filter
    Anomaly anomaly = Anomaly::none;        ///< for `error` and `orphan`
    EndReason reason = EndReason::shutdown; ///< for `end`
    bool streamed = false;                  ///< raised with `Control::raise_stream`
    uint32_t slot = 0;                      ///< the flow's index in a `PerFlow`
    StreamId stream = own_stream;           ///< the stream that `chunk` is a piece of
    Time time = 0;
    const Flow *flow = nullptr; ///< null for `orphan`, and for errors outside any flow
    const Packet *packet =
        nullptr; ///< null if no packet caused it; without a flow, read only `frame`
    Chunk chunk;
    const Signature *signature = nullptr; ///< for a filter's alert
    uint64_t match_end = 0; ///< with `signature`: the offset just past the match, or `no_offset`
    const Detail *detail = nullptr; ///< from the nearest filter above that added one

    /// Null unless the detail is a `T`.
    template <typename T>
    const T *detail_as() const {
        return dynamic_cast<const T *>(detail);
    }
};

std::string_view name_of(EventKind kind);
std::string_view name_of(Hook hook);

} // namespace weir::engine
