// Tells a flow's client from its server.
#pragma once

#include "weir/packet.hh"

namespace weir::engine {

/// Which end of `first.key` is the client, judged from the flow's first packet.
uint8_t client_end(const Packet &first);

} // namespace weir::engine
