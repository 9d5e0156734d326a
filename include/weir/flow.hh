// A flow as subscribers see it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "weir/packet.hh"
#include "weir/tcp.hh"

namespace weir::engine {

/// Indexes a flow's per-direction arrays. `to_server` is what the client sends.
enum Direction : uint8_t { to_server, to_client };
constexpr Direction opposite(Direction direction) {
    return direction == to_server ? to_client : to_server;
}

enum class EndReason : uint8_t {
    timeout,   ///< idle for too long, or past the active timeout
    forced,    ///< evicted, or ended by a subscriber
    shutdown,  ///< the input ended
    tcp_reuse, ///< a new connection took its addresses and ports
    reload     ///< a new configuration took over
};

enum class Phase : uint8_t {
    fresh,       ///< TCP: the handshake is incomplete. Others: only one end has sent
    established, ///< includes midstream connections
    closed       ///< TCP: a RST, or a FIN from each end
};

/// What a rule has decided for the whole of a flow.
enum class FlowAction : uint8_t { none, pass };

struct IcmpMessage {
    uint8_t type;
    uint8_t code;
};

struct Flow {
    FlowKey key;
    Time first_time;
    Time last_time;
    uint64_t serial; ///< counts from 1 in order of creation; n engines each take every nth
    std::array<uint64_t, 2> packets; ///< frames, by direction
    std::array<uint64_t, 2> bytes;   ///< on the wire, with link and tunnel headers
    union {
        std::array<TcpEnd, 2> tcp{};     ///< if `tracked`: the end that sends in each direction
        std::array<IcmpMessage, 2> icmp; ///< if `key.is_icmp()`: each direction's first message
    };
    uint8_t client; ///< which end of `key` is the client
    Phase phase : 5;
    FlowAction action : 2;       ///< see `Control::mark_action`
    bool blocked_downstream : 1; ///< a function behind the chain, such as Snort, blocked a packet
    uint8_t paint;
    bool tracked : 1; ///< TCP, in a chain that follows its state
    bool alerted : 1;
    bool blocked : 1;
    bool ignored : 1;
    bool painted : 1;
    bool reset : 1;     ///< by a subscriber
    bool labelled : 1;  ///< it has an application protocol
    bool generated : 1; ///< a generated layer follows it

    /// Whether `tcp` holds the numbers of two streams.
    bool has_streams() const { return tracked || generated; }

    const Address &source(Direction direction) const { return key.address[client ^ direction]; }
    const Address &destination(Direction direction) const { return source(opposite(direction)); }
    uint16_t source_port(Direction direction) const { return key.port[client ^ direction]; }
    uint16_t destination_port(Direction direction) const {
        return source_port(opposite(direction));
    }
    Direction direction_of(const Packet &packet) const {
        return static_cast<Direction>(packet.sender ^ client);
    }
};

std::string_view name_of(Direction direction);
std::string_view name_of(EndReason reason);

} // namespace weir::engine
