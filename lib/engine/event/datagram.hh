// The `datagram` event, which the built-in packet path and generated layers both raise.
#pragma once

#include "engine/event/dispatcher.hh"

namespace weir::engine {

/// Raises it for a packet of a flow without streams, unless that is empty or was dropped.
inline void emit_datagram(Dispatcher &events, Visit &visit) {
    if (visit.drop || !visit.packet || visit.packet->payload_length == 0)
        return;
    events.emit(visit, EventKind::datagram, Hook::receiver,
                [&](Event &event) { event.chunk.bytes = visit.packet->payload; });
}

} // namespace weir::engine
