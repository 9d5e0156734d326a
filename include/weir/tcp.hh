// The state of one end of a TCP connection.
#pragma once

#include <cstdint>
#include <string_view>

#include "weir/tcp_header.hh"

namespace weir::engine {

/// The states of RFC 9293, as far as the packets show them.
enum class TcpState : uint8_t {
    listen, ///< nothing is known of this end yet
    syn_sent,
    syn_received,
    established,
    fin_wait_1,
    fin_wait_2,
    close_wait,
    closing,
    last_ack,
    time_wait,
    closed
};

std::string_view name_of(TcpState state);

/// One end of a connection, and the stream that it sends. Offsets count stream bytes from 0.
struct TcpEnd {
    uint64_t offset; ///< everything before this was delivered, or reported as a gap
    Seq next;        ///< the sequence number of `offset`
    Seq highest;     ///< just past the last byte known to be sent, without SYN and FIN
    Seq acked;       ///< the other end's highest acknowledgement; valid if `ack_seen`
    uint32_t held;   ///< non-zero while something waits behind a hole
    uint32_t gap;    ///< bytes lost since the last chunk; saturates
    TcpState state;
    uint8_t flags;           ///< every flag that this end has sent
    bool anchored : 1;       ///< `next` and `highest` are valid
    bool certain : 1;        ///< a handshake or data has fixed where the stream starts
    bool ack_seen : 1;       ///< see `acked`
    bool fin_seen : 1;       ///< the stream ends at `highest`
    bool fin_acked : 1;      ///< so nothing can follow
    bool finished : 1;       ///< `close` was raised
    bool had_gap : 1;        ///< some bytes were never seen
    bool past_depth : 1;     ///< the rest of the stream is beyond the depth limit
    bool tuned : 1;          ///< a subscriber has set its `StreamOptions`
    bool saw_start : 1;      ///< a handshake showed the start, so no bytes can come before offset 0
    bool several_starts : 1; ///< it sent SYN-ACKs with different numbers, and none is acknowledged
    bool retained : 1;       ///< its delivered bytes are kept, to compare or to deliver again
    bool good_checksums : 1; ///< it has sent a right checksum, so a wrong one means damage
    /// a segment with a wrong checksum was acknowledged, so this end's checksums are ignored
    bool bad_checksums : 1;
    uint8_t most_holes : 2; ///< the most that its stream has had at once, up to 3

    /// The stream's length so far, gaps and undelivered bytes included.
    uint64_t length() const { return offset + std::max<int64_t>(highest - next, 0); }
};

} // namespace weir::engine
