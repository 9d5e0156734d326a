// Makes a gzip stream from pieces, each of which any thread can compress at any level.
#pragma once

#include "weir/slices.hh"

namespace weir::proxy {

/// A piece is compressed with the bytes before it as its dictionary, and ends on a whole byte. So a
/// reply that waits for its client holds only those bytes, and not the 256 KB of zlib's state.
class GzipStream {
  public:
    /// Returns the bytes that follow in the stream. Only the last piece may be empty. Throws `std::bad_alloc`.
    std::string add(const Slices &piece, int level, bool last);

  private:
    Slices _history;
    uint64_t _size = 0;
    uint32_t _checksum = 0;
};

} // namespace weir::proxy
