#include "apps/abacus/stream_samples.hh"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <utility>

namespace weir::apps {
namespace {

/// Where the sample of one stride lies, and how it is stored.
struct Place {
    uint64_t offset;
    uint8_t mask;

    Place(const StreamSamples::Scheme &scheme, uint64_t stride) {
        const uint64_t hash = XXH3_64bits_withSeed(&stride, sizeof stride, scheme.secret);
        offset = stride * scheme.stride + ((hash >> 32) * scheme.stride >> 32);
        mask = static_cast<uint8_t>(hash);
    }

    bool is_in(const Chunk &chunk) const { return offset - chunk.offset < chunk.bytes.size; }
    /// The stored form of the byte. It is never 0, which marks a lost byte. So two byte values
    /// share the code 1, and the secret mask hides which two.
    uint8_t code(const Chunk &chunk) const {
        return std::max<uint8_t>(chunk.bytes[offset - chunk.offset] ^ mask, 1);
    }
};

} // namespace

size_t StreamSamples::size_for(const Scheme &scheme, const Chunk &chunk) const {
    constexpr size_t least = 16;
    size_t size = std::max(_ring.size(), least);
    while (size * scheme.stride < _seen + chunk.bytes.size)
        size *= 2;
    return size;
}

void StreamSamples::grow(size_t size) {
    const std::vector<uint8_t> old = std::exchange(_ring, std::vector<uint8_t>(size));
    for (uint64_t stride = _next - std::min<uint64_t>(_next, old.size()); stride < _next; ++stride)
        entry(stride) = old[stride & (old.size() - 1)];
}

void StreamSamples::add(const Scheme &scheme, const Chunk &chunk) {
    _seen += chunk.bytes.size;
    _end = chunk.offset + chunk.bytes.size;
    if (_ring.empty())
        return;
    // Of a long gap, only as much as the ring holds needs marking.
    const uint64_t first = chunk.offset / scheme.stride;
    _next = std::max(_next, first - std::min<uint64_t>(first, _ring.size()));
    for (Place place(scheme, _next); place.offset < _end; place = Place(scheme, ++_next))
        entry(_next) = place.is_in(chunk) ? place.code(chunk) : 0;
}

StreamSamples::Finding StreamSamples::check(const Scheme &scheme, const Chunk &chunk) {
    Finding finding;
    bool compared = false;
    const uint64_t end = chunk.offset + chunk.bytes.size;
    for (uint64_t at = chunk.offset; at < end && !finding.difference;) {
        const uint64_t stride = at / scheme.stride;
        const uint64_t stop = std::min(end, (stride + 1) * scheme.stride);
        const bool is_kept = stride < _next && _next - stride <= _ring.size();
        const uint8_t code = is_kept ? _ring[stride & (_ring.size() - 1)] : 0;
        const bool is_to_come = stride == _next && stop <= _end && !_ring.empty();
        if (const Place place(scheme, stride); code == 0 && !is_to_come) {
            finding.unknown += stop - at;
        } else if (code != 0 && place.is_in(chunk)) {
            compared = true;
            if (place.code(chunk) != code)
                finding.difference = place.offset;
        }
        at = stop;
    }

    // The sample positions never change, so a sender could resend forged bytes between them without
    // limit. Once twice the stream's size has been accepted, further resent bytes count as
    // unchecked.
    constexpr uint64_t max_copies = 2;
    const uint64_t passed = chunk.bytes.size - finding.unknown;
    if (compared && _accepted_resent + passed <= max_copies * _seen)
        _accepted_resent += passed;
    else
        finding.unknown = chunk.bytes.size;
    return finding;
}

} // namespace weir::apps
