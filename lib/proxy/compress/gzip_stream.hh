// Makes a gzip stream from pieces, which any threads can compress side by side, each at any level.
#pragma once

#include "weir/slices.hh"

namespace weir::proxy {

/// A piece is compressed with the bytes before it as its dictionary, and ends on a whole byte. So a
/// reply that waits for its client holds only those bytes, and not the 256 KB of zlib's state.
class GzipStream {
  public:
    struct Compressed {
        std::string bytes;
        size_t input_size;
        uint32_t checksum;
        bool last;
    };
    struct Piece {
        /// Throws `std::bad_alloc`.
        Compressed compress(int level) const;

        Slices dictionary;
        Slices input;
        bool last;
    };

    /// Each of these two takes the pieces in their order. Only the last one may be empty.
    Piece cut(Slices input, bool last);
    /// Returns the bytes that follow in the stream.
    Slices join(const Compressed &piece);

  private:
    Slices _history;
    uint64_t _size = 0;
    uint32_t _checksum = 0;
};

} // namespace weir::proxy
