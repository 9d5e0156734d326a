// The small operations of generated stacks. None reads past what it is given, except `bits_at`
// and `behind`, which follow a `has`.
#pragma once

#include <new>
#include <utility>

#include "weir/module.hh"
#include "weir/stack_seal.hh"

namespace weir::engine::layers {

// Reading

inline bool has(const Span &in, uint64_t at, uint64_t size) {
    return at <= in.bytes.size && size <= in.bytes.size - at;
}

/// What follows a header that was captured whole.
inline Span behind(const Span &unit, uint64_t at) {
    return {{unit.bytes.data + at, unit.bytes.size - at}, unit.length - at};
}

/// `Count` bits, from the `Skip`th after byte `at`, most significant first.
template <unsigned Skip, unsigned Count>
uint64_t bits_at(const Span &in, uint64_t at) {
    constexpr unsigned size = (Skip + Count + 7) / 8;
    static_assert(Skip < 8 && size <= 8);
    uint64_t word = 0;
    if constexpr (size == 1) {
        word = in.bytes[at];
    } else if constexpr (size == 2) {
        word = in.bytes.be16(at);
    } else if constexpr (size == 4) {
        word = in.bytes.be32(at);
    } else {
        for (unsigned i = 0; i < size; ++i)
            word = word << 8 | in.bytes[at + i];
    }
    if constexpr (Count == 1) // in this form, tests of several flags become one
        return (word & 0x80 >> Skip) != 0;
    return word >> (size * 8 - Skip - Count) & UINT64_MAX >> (64 - Count);
}

template <unsigned Count>
uint64_t little_at(const Span &in, uint64_t at) {
    return __builtin_bswap64(bits_at<0, Count>(in, at)) >> (64 - Count);
}

inline uint64_t byte_at(const Span &in, uint64_t at) {
    return at < in.bytes.size ? in.bytes[at] : 0;
}

/// QUIC's integers say in their first two bits how long they are.
inline uint64_t varint_size(const Span &in, uint64_t at) {
    return uint64_t{1} << (byte_at(in, at) >> 6);
}

inline uint64_t varint_at(const Span &in, uint64_t at) {
    uint64_t value = byte_at(in, at) & 0x3f;
    for (uint64_t i = 1; i < varint_size(in, at); ++i)
        value = value << 8 | byte_at(in, at + i);
    return value;
}

inline Span text(std::string_view words) {
    return Span::of({reinterpret_cast<const uint8_t *>(words.data()), words.size()});
}

inline bool same(const Span &a, const Span &b) {
    return a.length == b.length && a.bytes.text() == b.bytes.text();
}

/// Up to the first zero.
inline Span c_string(const Span &in) {
    return in.first(std::min<uint64_t>(in.bytes.text().find('\0'), in.length));
}

// Arithmetic that is defined for all operands

inline uint64_t divide(uint64_t a, uint64_t b) {
    return b == 0 ? 0 : a / b;
}
inline uint64_t modulo(uint64_t a, uint64_t b) {
    return b == 0 ? 0 : a % b;
}
inline uint64_t shift_left(uint64_t a, uint64_t count) {
    return count < 64 ? a << count : 0;
}
inline uint64_t shift_right(uint64_t a, uint64_t count) {
    return count < 64 ? a >> count : 0;
}

inline uint64_t distance(uint64_t a, uint64_t b, uint64_t mask) {
    return std::min((a - b) & mask, (b - a) & mask);
}

// The end of a unit

inline Step done(uint64_t size) {
    return {size, Step::done};
}
inline Step bad() {
    return {0, Step::bad};
}
/// The unit needs `size` bytes at `at`, and lacks them. In a stream, they may still arrive.
inline Step cut(uint64_t at, uint64_t size) {
    return {at + std::min(size, UINT64_MAX - at), Step::cut};
}
/// Like `cut`, for a unit that has stated its own length. A read beyond that length makes the unit
/// `bad`, since no further bytes can belong to it.
inline Step overrun(const Span &unit, uint64_t at, uint64_t size) {
    return cut(at, size).size > unit.length ? bad() : cut(at, size);
}

// What layers keep

template <size_t Capacity>
struct Stored {
    uint16_t size;
    std::array<uint8_t, Capacity> bytes;

    Stored &operator=(const Span &value) {
        size = std::min(value.bytes.size, Capacity);
        if (size != 0)
            std::memmove(bytes.data(), value.bytes.data, size);
        return *this;
    }
    Span span() const { return Span::of({bytes.data(), size}); }
};

/// Returns a copy that lasts until the current packet has been processed.
inline Span copy_of(Host &host, const Span &span) {
    uint8_t *const copy = host.scratch(span.bytes.size);
    std::copy(span.bytes.begin(), span.bytes.end(), copy);
    return {{copy, span.bytes.size}, span.length};
}

template <typename Carried>
Carried &carried_by(Traversal &traversal) {
    static_assert(sizeof(Carried) <= Traversal::carried_size);
    return *std::launder(reinterpret_cast<Carried *>(traversal.carried.data()));
}

// Flows

inline Instance *find_by_route(Host &host, Traversal &traversal, LayerId layer) {
    return traversal.entered ? traversal.entered : host.find(traversal, layer);
}

inline bool enter(Host &host, Traversal &traversal, Instance &flow) {
    const bool is_inside = std::exchange(traversal.entered, nullptr) == &flow;
    return (is_inside && !host.has_postponed) || host.enter(traversal, flow);
}

// Selectors

inline void append(Key &key, Bytes bytes) {
    const Bytes fitting = bytes.first(Key::capacity - key.size);
    std::copy(fitting.begin(), fitting.end(), key.bytes.begin() + key.size);
    key.size += fitting.size;
    key.overflowed = key.overflowed || fitting.size < bytes.size;
}
inline void add_part(Key &key, uint64_t number) {
    append(key, {reinterpret_cast<const uint8_t *>(&number), sizeof number});
}
inline void add_part(Key &key, const Span &part) {
    const auto size = static_cast<uint8_t>(part.bytes.size);
    append(key, {&size, 1});
    append(key, part.bytes);
}

/// `space` keeps different selectors apart.
template <typename... Parts>
Key key_of(const Traversal &traversal, const Host &host, uint16_t space, const Parts &...parts) {
    Key key;
    add_part(key, (host.keys_on_vlan ? traversal.route.vlan << 16 : 0) | space);
    const uint32_t &tunnel = traversal.route.tunnel_id;
    append(key, {reinterpret_cast<const uint8_t *>(&tunnel), sizeof tunnel});
    (add_part(key, parts), ...);
    return key;
}

/// Appends a name's last part without a length byte, so that a prefix of it can be looked up.
inline Key ending_in(Key key, const Span &last) {
    append(key, last.bytes);
    return key;
}

inline Instance *find_by_name(Host &host, Traversal &traversal, const Key &stem, const Span &last,
                              bool by_prefix) {
    return host.find(traversal, ending_in(stem, last), by_prefix ? stem.size : 0);
}

inline void name_both_ways(Host &host, Instance &flow, const Key &forth, const Key &back) {
    if (host.name(flow, forth, flow.direction))
        host.name(flow, back, opposite(flow.direction));
}

// The route

inline void add_vlan(Route &route, uint64_t id) {
    for (unsigned shift = 0; shift < 48; shift += 16) {
        if (route.later_vlan >> shift == 0) {
            route.later_vlan |= (id & UINT16_MAX) << shift;
            return;
        }
    }
}

inline void set_addresses(Route &route, const Span &unit, const Span &source,
                          const Span &destination) {
    if (source.bytes.empty() || destination.bytes.empty()) // in a part that was not there
        return;
    route.tunnels += route.ip_version != 0;
    route.ip_version = source.bytes.size == 4 ? 4 : 6;
    route.network = unit;
    route.transport.size = 0;
    route.source = source.bytes.data;
    route.destination = destination.bytes.data;
    route.source_port = route.destination_port = 0;
    route.vlan = route.later_vlan;
    route.later_vlan = 0;
}

[[gnu::always_inline]] inline void set_ports(Route &route, const Span &unit, const Span &payload,
                                             uint64_t source, uint64_t destination) {
    assign(route.transport, {unit.bytes.data, unit.bytes.size - payload.bytes.size});
    route.payload = payload;
    route.source_port = source;
    route.destination_port = destination;
}

inline Span frame_of(const Traversal &traversal) {
    return {traversal.packet.frame.bytes, traversal.packet.frame.wire_length};
}

inline bool is_whole(const Traversal &traversal) {
    return traversal.packet.frame.bytes.size == traversal.packet.frame.wire_length;
}

/// What follows the IP header of a datagram that the built-in layers have decoded.
inline Span body_of(const Route &route) {
    return route.network.after(route.transport.data - route.network.bytes.data);
}

/// For a flow with no transport header below it.
inline void offer_payload(Route &route, const Span &unit) {
    if (route.transport.empty()) {
        route.transport.data = unit.bytes.data;
        route.payload = unit;
    }
}

// From layer to layer

using Reader = Step(Traversal &, Host &, Instance *flow, const Span &in);

/// Returns the unit's size, or 0 after an error.
template <Reader Read>
inline uint64_t pass(Traversal &traversal, Host &host, Instance *flow, LayerId layer,
                     const Span &in) {
    if (flow && flow->stopped)
        return 0;
    if (++traversal.route.depth > max_depth) {
        host.report(flow, layer, Anomaly::too_many_layers);
        return 0;
    }
    const Step step = Read(traversal, host, flow, in);
    if (step.status == Step::done)
        return step.size;
    host.report(flow, layer, fault_of(step, in));
    return 0;
}

template <Reader Read>
void pass_each(Traversal &traversal, Host &host, Instance *flow, LayerId layer, Span in) {
    const Route outer = traversal.route;
    while (in.length != 0) {
        const uint64_t size = pass<Read>(traversal, host, flow, layer, in);
        traversal.route = outer;
        if (size == 0)
            return;
        in = in.after(size);
    }
}

template <Reader Read>
Step pass_message(Traversal &traversal, Host &host, Instance *flow, LayerId layer, const Span &in) {
    Step step = ++traversal.route.depth > max_depth ? bad() : Read(traversal, host, flow, in);
    step.layer = layer;
    return step;
}

inline void hand_over(Traversal &traversal, Host &host, Instance *flow, uint16_t link,
                      const Span &in) {
    if (!flow || !flow->stopped)
        host.hand_over(traversal, link, in);
}

inline void announce(Host &host, Instance *flow, LayerId layer, size_t event,
                     std::initializer_list<Value> values) {
    host.raise(flow, layer, event, values.begin());
}

// Looking ahead

inline void start_traversal(Traversal &traversal) {
    start_route(traversal.route, traversal.packet.frame);
    traversal.resume = no_layer;
    traversal.keyed = traversal.plain = traversal.after_gap = false;
}

/// Ends `look_ahead`.
inline void defer(Traversal &traversal, LayerId layer, const Span &in) {
    traversal.resume = layer;
    traversal.input = in;
}

/// Like `defer`, at a layer that finds its flow by the route. It also writes the packet's flow key
/// if the route is a valid datagram, and returns whether it did.
inline bool take_key(Traversal &traversal, const Host &host, LayerId layer, const Span &in) {
    defer(traversal, layer, in);
    if (!is_datagram(traversal.route))
        return false;
    seal(traversal.route, host.keys_on_vlan, traversal.packet);
    return traversal.keyed = true;
}

inline void predict(Traversal &traversal, bool is_plain, uint64_t meta, uint64_t ack) {
    traversal.plain = is_plain;
    traversal.meta = meta;
    traversal.ack = ack;
}

/// Counts the layer that `look_ahead` has been through. Returns false if no other may follow.
inline bool go_deeper(Traversal &traversal) {
    return ++traversal.route.depth < max_depth;
}

} // namespace weir::engine::layers
