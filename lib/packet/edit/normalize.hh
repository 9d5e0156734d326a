// Takes out of a TCP segment what its receiver might read otherwise than the chain did.
#pragma once

#include "weir/packet.hh"

namespace weir::packet {

// In each function, `frame` is the writable memory that `packet` views. The frame keeps its length,
// and the checksums of the segment and of any tunnels around it stay right.

/// Clears the URG flag and the urgent pointer, so that the urgent byte stays in the stream.
void clear_urgent(const Packet &packet, uint8_t *frame);

/// Removes the first `count` bytes of the payload. If that leaves nothing, the segment keeps its
/// old sequence number, so its receiver answers it with an ACK as it would a keep-alive.
///
/// The lengths of a tunnel or a jumbogram cannot be changed. There the whole payload is zeroed instead, and the segment
/// is moved out of any window, which has the receiver send that ACK too.
void strip_payload(const Packet &packet, uint8_t *frame, uint32_t count);

} // namespace weir::packet
