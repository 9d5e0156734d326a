// From a `Packet` back to a route, and the copy that a route needs if it cannot be sealed as it is.
#pragma once

#include "engine/layers/message_buffer.hh"
#include "weir/stack_seal.hh"

namespace weir::engine::layers {

/// Points into `packet`.
Route route_of(const Packet &packet);
/// Gives the route a flow's addresses and ports. It points into `key`.
void readdress(Route &route, const FlowKey &key, uint8_t sender);

/// Makes `is_datagram` true, with a copy behind a new IP header.
void rebuild(Route &route, Scratch &scratch);

} // namespace weir::engine::layers
