// What a segment means for the two ends of a connection: numbers and states, but no bytes.
#pragma once

#include <cstdlib>

#include "engine/tcp/segment.hh"
#include "weir/flow.hh"

namespace weir::engine {

/// Whether two numbers are no further apart than a capture plausibly loses at once.
inline bool is_near(Seq a, Seq b) {
    constexpr int64_t wild_jump = 16 << 20;
    return std::abs(a - b) <= wild_jump;
}

/// Notes that the other end has acknowledged this end's stream up to `ack`.
inline void acknowledge(TcpEnd &end, Seq ack) {
    const bool is_news = !end.fin_acked && (!end.ack_seen || ack - end.acked > 0);
    if (is_news && (!end.anchored || is_near(ack, end.highest) || is_near(ack, end.next))) {
        end.acked = ack;
        end.ack_seen = true;
    }
}

/// The number that the receiver of this end's stream expects next.
inline Seq next_awaited(const TcpEnd &end) {
    const Seq in_order = end.next + (end.fin_seen && end.next == end.highest);
    return end.ack_seen && (!end.anchored || end.acked - in_order > 0) ? end.acked : in_order;
}

/// Whether both ends were seen to send a SYN.
inline bool saw_handshake(const Flow &flow) {
    return (flow.tcp[to_server].flags & flow.tcp[to_client].flags & tcp_flag::syn) != 0;
}

/// Whether forgetting the flow loses nothing that later bytes could be joined to.
inline bool is_disposable(const Flow &flow) {
    const auto &[client, server] = flow.tcp;
    return (has_no_bytes(client) && has_no_bytes(server)) || (client.fin_acked && server.fin_acked);
}

enum class Fit : uint8_t {
    belongs,
    /// It starts another connection between the same ports.
    supersedes,
    /// It is not this connection's, which looks alive: a forgery, a stray, or a new connection
    /// after a close that was not captured. Only what follows can tell.
    reuse_candidate
};

/// The two ends, as one segment sees them.
class Connection {
  public:
    Connection(Flow &flow, Direction direction)
        : _flow(flow), _sender(flow.tcp[direction]), _receiver(flow.tcp[opposite(direction)]) {}

    Fit fit(const Segment &segment) const;

    /// Each returns whether that end's state changed.
    bool update_sender(const Segment &segment);
    bool update_receiver(const Segment &segment);
    /// The numbers alone, for a generated layer, which has states of its own.
    void update_numbers(const Segment &segment);

  private:
    Fit fit_of_syn(const Segment &segment) const;
    bool is_other_connection(const Segment &segment) const;
    bool would_honour(const Segment &reset) const;
    void reopen();
    void locate_streams(const Segment &segment);
    void number_sender(const Segment &segment, bool awaits_syn_ack);
    void extend_stream(const Segment &segment);
    void update_phase();

    Flow &_flow;
    TcpEnd &_sender;
    TcpEnd &_receiver;
    bool _resets = false; ///< the segment is a RST that its receiver would honour
};

/// Whether `later` shows that the reuse candidate was real: it continues or acknowledges it.
bool confirms(const Segment &candidate, const Segment &later, bool same_sender);

/// Whether `answer` is a SYN-ACK for the SYN `opening`, which shows that its sender no longer has
/// the connection between `opener` and `answerer`. Unlike `confirms`, the opener cannot fake it.
bool accepts_new_connection(const Segment &opening, const Segment &answer, const TcpEnd &opener,
                            const TcpEnd &answerer);

} // namespace weir::engine
