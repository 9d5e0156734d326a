// Finds the bytes of the handshake among the frames of an Initial packet.
#pragma once

#include <functional>

#include "proto/quic/packet.hh"

namespace weir::proto {

/// Takes some bytes of the handshake, and their offset in it.
using CryptoFrameVisitor = std::function<void(uint64_t offset, Bytes bytes)>;

/// Returns false if a frame is malformed, or may not be in an Initial packet (RFC 9000, section 12.4).
bool read_initial_frames(Bytes frames, const CryptoFrameVisitor &visit);

/// The same for Google's versions from 39 on, except that it returns at the first frame which it
/// does not know. `number_size` is that of the packet's number.
void read_google_frames(Bytes frames, size_t number_size, const CryptoFrameVisitor &visit);

} // namespace weir::proto
