// One direction of a connection.
#pragma once

#include "engine/flow/visit.hh"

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

inline Stream stream_of(const Visit &visit, Direction direction) {
    return {visit.flow.tcp[direction], stream_name(visit.slot, direction)};
}

} // namespace weir::engine
