// What a TCP segment shows of the order of the two streams.
#pragma once

#include <algorithm>
#include <optional>

#include "engine/tcp/segment.hh"
#include "weir/event.hh"

namespace weir::proto {

/// Whether the bytes of a `data` event are those of its packet, and not ones that had waited.
inline bool carries_chunk(const Event &event) {
    return event.packet && event.packet->payload.holds(event.chunk.bytes);
}

/// Whether the packet of a tracked TCP flow has bytes that must wait for earlier ones.
inline bool lies_beyond_hole(const Event &event) {
    return !event.packet->payload.empty() &&
           TcpHeader{event.packet->transport}.seq() - event.flow->tcp[event.direction].next > 0;
}

/// The stream offset of a sequence number, or 0 if it lies before the start of the stream.
inline uint64_t clamped_offset_of(Seq number, const TcpEnd &end) {
    return std::max<int64_t>(offset_of(number, end), 0);
}

/// How much of the other stream the event's packet acknowledges, if that stream has been seen.
inline std::optional<uint64_t> acknowledged(const Event &event) {
    const Direction other = opposite(event.direction);
    const TcpHeader header{event.packet->transport};
    if (!header.has(tcp_flag::ack) || event.flow->packets[other] == 0 ||
        !event.flow->tcp[other].anchored)
        return std::nullopt;
    return clamped_offset_of(header.ack(), event.flow->tcp[other]);
}

} // namespace weir::proto
