// One interface to zlib, Brotli and Zstandard.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace weir::proto {

/// Decompresses one stream, which for gzip is one member and for Zstandard one frame.
class Decompressor {
  public:
    enum class Format : uint8_t { gzip, zlib, raw_deflate, brotli, zstd };
    enum class Status : uint8_t {
        running,
        finished,
        corrupt,
        too_large ///< it needs more memory than it may have
    };
    struct Result {
        size_t size;
        Status status;
    };

    static std::unique_ptr<Decompressor> make(Format format, bool verifies_checksum);

    Decompressor() = default;
    Decompressor(const Decompressor &) = delete;
    Decompressor &operator=(const Decompressor &) = delete;
    virtual ~Decompressor() = default;

    /// Consumes input until that is empty, `output` is full or the stream is no longer running.
    virtual Result run(std::string_view &input, uint8_t *output, size_t capacity) = 0;
    /// Whether a finished gzip or zlib stream was verified, and differs from its trailer.
    virtual bool has_wrong_checksum() const { return false; }
    /// The bytes of memory that it uses now.
    virtual size_t footprint() const = 0;
};

} // namespace weir::proto
