// Changes one end of an IPv4 packet.
#pragma once

#include "apps/middlebox/nat_table.hh"
#include "weir/event.hh"
#include "weir/control.hh"

namespace weir::apps::middlebox {

enum class End : uint8_t { source, destination };

/// Writes a number of `size` bytes, big-endian.
bool edit_number(Control &control, Anchor anchor, size_t at, uint32_t number, size_t size);

/// Gives the event's packet another address and port at one end. In an ICMP error, it also changes
/// the opposite end of the quoted packet. Returns false if the packet cannot be edited.
bool rewrite(const Event &event, End end, const Endpoint &endpoint, Control &control);

} // namespace weir::apps::middlebox
