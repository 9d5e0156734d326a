// One direction of a connection.
#pragma once

#include "engine/flow/packet_context.hh"

namespace weir::engine {

/// Numbers an engine's streams from 0 to twice its capacity.
using StreamName = uint32_t;
constexpr StreamName stream_name(Slot slot, Direction direction) {
    return slot * 2 + direction;
}

struct Stream {
    TcpEnd &end;
    StreamName name;
};

inline Stream stream_of(const PacketContext &context, Direction direction) {
    return {context.flow.tcp[direction], stream_name(context.slot, direction)};
}

} // namespace weir::engine
