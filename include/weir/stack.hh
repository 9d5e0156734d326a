// What a generated protocol stack and the engine know of each other. docs/layers.md has the
// language; nobody writes against this by hand, except for a layer's native functions.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "weir/flow.hh"

namespace weir::engine::layers {

/// A layer's place in its stack.
using LayerId = uint8_t;
constexpr LayerId no_layer = UINT8_MAX;

/// Copies a view one member at a time. A compiler would copy both members with one load, and a load
/// that spans two recent stores stalls until both have reached the cache.
inline void assign(Bytes &to, const Bytes &from) {
    to.data = from.data;
    to.size = from.size;
}

/// Bytes of which a capture may have only the first part.
struct Span {
    Bytes bytes;
    uint64_t length = 0; ///< on the wire; at least `bytes.size`

    Span() = default;
    Span(const Bytes &captured, uint64_t on_wire) : length(on_wire) { assign(bytes, captured); }
    Span(const Span &other) : Span(other.bytes, other.length) {}
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it owns nothing
    Span &operator=(const Span &other) {
        assign(bytes, other.bytes);
        length = other.length;
        return *this;
    }

    static Span of(Bytes whole) { return {whole, whole.size}; }
    Span first(uint64_t count) const {
        return {bytes.first(count), count < length ? count : length};
    }
    Span after(uint64_t count) const {
        return {bytes.after(count), length - std::min(count, length)};
    }
};

/// Where a packet is going, as far as the layers so far have said.
struct Route {
    Span network; ///< from the header with the addresses on
    Bytes transport;
    Span payload;
    const uint8_t *source;
    const uint8_t *destination;
    uint32_t frames;
    uint32_t frame_bytes;
    uint32_t tunnel_id; ///< from the built-in layers
    uint16_t source_port;
    uint16_t destination_port;
    uint64_t vlan;       ///< up to three IDs in front of `network`, from the low 16 bits up
    uint64_t later_vlan; ///< those behind it
    uint8_t ip_version;  ///< 0 before any addresses
    uint8_t protocol;
    uint8_t tunnels;
    uint8_t depth; ///< layers so far

    Span address(const uint8_t *end) const { return Span::of({end, ip_version == 6 ? 16U : 4U}); }
};

struct Instance;

/// One packet's way through a stack, or that of one message of a stream.
struct Traversal {
    static constexpr size_t carried_size = 512;

    Packet packet; ///< its key matches `route` only if `keyed` is set
    Route route;
    Span input;     ///< for the layer at which `look_ahead` stopped
    LayerId resume; ///< that layer; `restart` or `no_layer` if there is none
    bool keyed;     ///< its flow is the one that `route` names
    /// Set if the packet's only effect on a flow in its steady state would be to add its payload at
    /// the sequence number `meta`.
    bool plain;
    bool after_gap;
    uint32_t meta;
    uint32_t ack;
    Instance *entered; ///< the packet's flow, if the engine has already found and entered it
    uint32_t hash;
    uint32_t guess;
    /// Fields that higher layers read.
    alignas(8) std::array<uint8_t, carried_size> carried;

    static constexpr LayerId restart = no_layer - 1;
};

/// Layers in one packet, tunnels included.
constexpr unsigned max_depth = 64;

/// How a layer's reading of one unit ended.
struct Step {
    enum Status : uint8_t {
        done,    ///< `size` bytes were the unit
        cut,     ///< it needs `size` bytes
        bad,     ///< it breaks its own description
        unwanted ///< no layer reads this stream
    };
    uint64_t size;
    Status status;
    LayerId layer = no_layer; ///< which one read a stream
};

inline Anomaly fault_of(const Step &step, const Span &in) {
    return step.status == Step::cut && step.size <= in.length ? Anomaly::truncated_header
                                                              : Anomaly::bad_message;
}

/// The values of a selector, as bytes.
struct Key {
    static constexpr size_t capacity = 130;

    uint8_t size = 0;
    bool overflowed = false;
    std::array<uint8_t, capacity> bytes;
};

/// A layer's view of a flow, or of an instance of a connectionless layer. It is valid only while
/// one packet is being processed.
struct Instance {
    void *data;           ///< what the layers keep for it; zeros at first
    const TcpEnd *stream; ///< of a flow: its sender's sequence
    uint64_t identity;    ///< of a flow: no other live one has it
    Direction direction;
    bool is_new;
    bool stopped; ///< the packet was dropped, or the flow has ended
};

/// How a sequence is numbered. `wrapping` counts bytes from the first number seen, `zero_based`
/// counts bytes from 0, and `messages` counts whole messages. With `none`, blocks are joined in the
/// order of their arrival.
enum class Numbering : uint8_t { wrapping, zero_based, messages, none };

/// What becomes of a sequence's bytes, besides the `data` event.
enum class Use : uint8_t { nothing, stream, assembly };

struct Block {
    Span data;
    uint64_t meta;
    uint64_t ack;
    Numbering numbering;
    Use use;
    uint8_t bits; ///< at which numbers wrap; at most 32
    bool starts;
    bool ends;
    bool acks;
};

/// The bits of what `Host::insert` returns.
namespace inserted {
constexpr uint64_t repeated = 1; ///< the block overlaps earlier ones
constexpr uint64_t no_hole = 2;  ///< the sequence lacks nothing
} // namespace inserted

enum class Format : uint8_t { number, flag, text, hex, address };

struct Field {
    std::string_view name;
    Format format;
};

struct Value {
    uint64_t number;
    Bytes bytes;
};

/// A constant array.
template <typename T>
struct List {
    const T *items = nullptr;
    size_t size = 0;

    const T *begin() const { return items; }
    const T *end() const { return items + size; }
    const T &operator[](size_t at) const { return items[at]; }
};

struct EventInfo {
    std::string_view name;
    List<Field> fields;
};

struct LayerInfo {
    static constexpr size_t max_fields = 64;

    std::string_view name;
    List<EventInfo> events;
    List<Field> fields; ///< of a flow
    /// Writes one value for each field. Returns false if the layer never saw this flow.
    bool (*describe)(const void *data, Value *values);
    bool sets_phase;           ///< its flows have a state machine
    bool has_sequence;         ///< of its own
    bool assembles;            ///< a flow's sequence
    bool before_streams;       ///< its events come in time to drop their packet
    std::string_view doc = {}; ///< its sentence in the reference
};

/// The engine's services to a generated stack. No call throws. A call does nothing to an instance
/// that is `stopped`.
class Host {
  public:
    // Flows. These return null if there is no such flow, or no room for a new one.

    virtual Instance *find(Traversal &, LayerId) = 0; ///< by the route's addresses and ports
    /// Finds a flow by name. If `stem` is not 0, it looks for the longest name that is a prefix of
    /// the key and has more than `stem` bytes.
    virtual Instance *find(Traversal &, const Key &, size_t stem) = 0;
    /// `from_server` is 0, 1, or `guess_role`. A flow that is not `by_route` needs a name.
    virtual Instance *create(Traversal &, LayerId, bool by_route, uint64_t from_server) = 0;
    static constexpr uint64_t guess_role = 2;
    /// Ends the flow so that a new one can take its key, and returns null. A flow that must not be
    /// ended, such as a blocked one, stays and is returned.
    virtual Instance *retire(Traversal &, Instance &) = 0;
    /// Names a flow: packets with this key belong to it and go in this direction. Returns false if
    /// the flow already had this name.
    virtual bool name(Instance &, const Key &, Direction) = 0;
    /// Counts the packet, and raises `packet` and `start`. Returns whether to go on.
    virtual bool enter(Traversal &, Instance &) = 0;
    virtual uint64_t insert(Traversal &, Instance &, LayerId, const Block &) = 0;
    virtual Span assemble(Instance &) = 0;
    virtual void change_state(Instance &, Phase, bool is_steady) = 0;
    virtual void label(Instance &, std::string_view app_proto) = 0;

    // Instances of connectionless layers.

    virtual Instance *find_instance(const Key &) = 0;
    virtual Instance *create_instance(const Key &) = 0;
    virtual uint64_t store(Traversal &, Instance &, Instance *flow, LayerId, const Block &) = 0;
    virtual Span assemble(Traversal &, Instance &) = 0;
    virtual void destroy(Instance &) = 0;

    // If `flow` is null, the event or error is postponed until the packet's flow is known.

    virtual void raise(Instance *flow, LayerId, size_t event, const Value *values) = 0;
    virtual void report(Instance *flow, LayerId, Anomaly) = 0;

    /// Passes the bytes to the built-in layers, which decode them as a frame of this link type.
    virtual void hand_over(Traversal &, uint16_t link, Span) = 0;
    /// Memory that lasts as long as the packet.
    virtual uint8_t *scratch(size_t size) = 0;

    bool listening = false; ///< something is subscribed to the layers' events
    bool keys_on_vlan = true;
    bool has_postponed = false; ///< the packet has raised something that waits for `enter`

  protected:
    ~Host() = default;
};

struct Stack {
    List<LayerInfo> layers;
    size_t flow_size;
    size_t instance_size;
    bool alone; ///< packets that this stack does not claim do not go to the built-in layers
    /// Decodes the start of a frame, or is null if the stack reads no frames. It reads only the
    /// frame and changes only the traversal, so it can run before earlier packets are finished.
    void (*look_ahead)(Traversal &, const Host &);
    void (*read_frame)(Traversal &, Host &); ///< from `Traversal::resume` on
    /// Reads a datagram that the built-in layers have decoded. Null if the stack reads none.
    void (*read_datagram)(Traversal &, Host &);
    /// Reads one message from the given layer's sequence or, with `no_layer`, from a stream of the
    /// built-in TCP.
    Step (*read_stream)(Traversal &, Host &, Instance *flow, LayerId, const Span &);
    bool reads_builtin_tcp;
};

/// The name of a module's `Stack`.
constexpr const char *stack_symbol = "weir_stack";

} // namespace weir::engine::layers
