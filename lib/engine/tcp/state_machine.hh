// RFC 9293's state diagram, for an observer that may miss any packet.
#pragma once

#include "weir/tcp.hh"

namespace weir::engine {

/// What one end did. A segment can be several of these in turn.
enum class TcpStep : uint8_t {
    sent_syn,
    sent_syn_ack,
    sent_other,
    sent_fin,
    sent_crossing_fin, ///< it does not acknowledge the other end's, which is still on its way
    got_syn,
    got_syn_ack,
    got_other,
    got_fin,
    got_fin_ack, ///< its own FIN was acknowledged
    reset
};

constexpr TcpState after(TcpState state, TcpStep step) {
    using State = TcpState;
    const bool opening = state <= State::syn_received;
    // A refused connection may be tried again with the same SYN.
    const bool unconnected = state == State::listen || state == State::closed;
    switch (step) {
    case TcpStep::sent_syn:
        return unconnected ? State::syn_sent : state;
    case TcpStep::sent_syn_ack:
        return state == State::listen ? State::syn_received : state;
    case TcpStep::got_syn:
        return unconnected || state == State::syn_sent ? State::syn_received : state;
    case TcpStep::got_syn_ack:
    case TcpStep::sent_other:
    case TcpStep::got_other:
        return opening ? State::established : state;
    case TcpStep::sent_fin:
        return state == State::established  ? State::fin_wait_1
               : state == State::close_wait ? State::last_ack
                                            : state;
    case TcpStep::sent_crossing_fin:
        return state == State::close_wait ? State::closing : state;
    case TcpStep::got_fin:
        return state == State::established  ? State::close_wait
               : state == State::fin_wait_1 ? State::closing
               : state == State::fin_wait_2 ? State::time_wait
                                            : state;
    case TcpStep::got_fin_ack:
        return state == State::fin_wait_1 ? State::fin_wait_2
               : state == State::closing  ? State::time_wait
               : state == State::last_ack ? State::closed
                                          : state;
    case TcpStep::reset:
        return State::closed;
    }
    return state;
}

} // namespace weir::engine
