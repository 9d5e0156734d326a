// Remembers a few bytes of a stream, at places that its sender cannot guess.
#pragma once

#include <optional>
#include <vector>

#include "weir/event.hh"

namespace weir::apps {

/// One byte of every `stride`, in a ring that grows with the stream.
class StreamSamples {
  public:
    struct Scheme {
        uint64_t secret; ///< different for each stream
        uint32_t stride;
    };

    /// The size that the ring would need to lose nothing for `chunk`: a power of two.
    size_t size_for(const Scheme &scheme, const Chunk &chunk) const;
    size_t size() const { return _ring.size(); }
    /// `size` is a power of two, and above the present one.
    void grow(size_t size);

    /// Chunks must come in order.
    void add(const Scheme &scheme, const Chunk &chunk);

    struct Finding {
        std::optional<uint64_t> difference; ///< the offset of the first byte that differs
        uint64_t unknown = 0;               ///< bytes that the samples cannot confirm
    };
    /// `chunk` lies before the end of the last one added, or in a gap behind it.
    Finding check(const Scheme &scheme, const Chunk &chunk);

  private:
    uint8_t &entry(uint64_t stride) { return _ring[stride & (_ring.size() - 1)]; }

    std::vector<uint8_t> _ring;    ///< 0 where the byte was lost
    uint64_t _next = 0;            ///< the first stride that has no entry yet
    uint64_t _end = 0;             ///< of the last chunk
    uint64_t _seen = 0;            ///< bytes added; a gap must not make the ring grow
    uint64_t _accepted_resent = 0; ///< resent bytes that have been accepted as unchanged
};

} // namespace weir::apps
