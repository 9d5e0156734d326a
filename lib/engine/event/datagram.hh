// The `datagram` event, which the built-in packet path and generated layers both raise.
#pragma once

#include "engine/event/dispatcher.hh"

namespace weir::engine {

/// Raises `datagram` for a packet of a flow without streams, unless the packet has no payload or
/// was dropped.
inline void emit_datagram(Dispatcher &events, PacketContext &context) {
    if (context.drop || !context.packet || context.packet->payload_length == 0)
        return;
    events.emit(context, EventKind::datagram, Hook::receiver,
                [&](Event &event) { event.chunk.bytes = context.packet->payload; });
}

} // namespace weir::engine
