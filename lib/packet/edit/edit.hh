// Changes a packet's bytes and keeps its checksums true.
#pragma once

#include <optional>

#include "weir/packet.hh"

namespace weir::packet {

/// False for a datagram that came in pieces, and for all that it carries.
bool is_in_its_frame(const Packet &packet);

/// Where in its frame an edit of `size` bytes starts, or nothing if it cannot be made.
std::optional<size_t> locate_edit(const Packet &packet, Anchor anchor, size_t offset, size_t size);

/// Makes `packet` a view of `copy`, which holds its frame's bytes.
void repoint(Packet &packet, const uint8_t *copy);

/// `frame` is the writable memory that `packet` views. Checksums are updated, not computed afresh
/// (RFC 1624), so a cut packet can be edited and a corrupt one stays corrupt.
void apply_edit(const Packet &packet, uint8_t *frame, size_t at, Bytes bytes);

} // namespace weir::packet
