#include "detect/rules/find.hh"

#include "detect/rules/simd.hh"

namespace weir::detect::rules {
namespace {

uint8_t ignored_bit(const Content &content, uint8_t byte) {
    return content.nocase && byte >= 'a' && byte <= 'z' ? case_bit : 0;
}

/// Whether the content occurs at `place`. `mismatch` is the index of the byte that differed last
/// time. That byte is compared first, since in a run of padding the same byte differs at every
/// position.
bool stands_at(const Content &content, const uint8_t *place, size_t &mismatch, int64_t &work) {
    const auto differs = [&](size_t at) {
        const uint8_t byte = content.bytes[at];
        --work;
        return (place[at] | ignored_bit(content, byte)) != byte;
    };
    if (differs(mismatch))
        return false;
    for (size_t at = 0; at < content.bytes.size(); ++at)
        if (differs(at)) {
            mismatch = at;
            return false;
        }
    return true;
}

} // namespace

int64_t find(const Content &content, Bytes bytes, int64_t &work) {
    const size_t size = content.bytes.size();
    if (bytes.size < size)
        return -1;
    const size_t places = bytes.size - size + 1;
    const uint8_t first = content.bytes.front();
    const uint8_t last = content.bytes.back();
    const uint8_t first_case = ignored_bit(content, first);
    const uint8_t last_case = ignored_bit(content, last);

    // Test sixteen positions at a time against the content's first and last bytes.
    const auto likely_at = [&](size_t at) {
        return ((bytes.load<SimdBytes>(at) | first_case) == first) &
               ((bytes.load<SimdBytes>(at + size - 1) | last_case) == last);
    };
    size_t at = 0;
    size_t mismatch = 0;
    for (; at + simd_width <= places && --work >= 0; at += simd_width) {
        const SimdMask likely = likely_at(at);
        if (!any(likely)) {
            // After a block without a likely position, the next blocks seldom have one, so skip
            // four at a time.
            const size_t from = at;
            while (at + 5 * simd_width <= places &&
                   !any(likely_at(at + simd_width) | likely_at(at + 2 * simd_width) |
                        likely_at(at + 3 * simd_width) | likely_at(at + 4 * simd_width)))
                at += 4 * simd_width;
            work -= static_cast<int64_t>((at - from) / simd_width);
            continue;
        }
        work -= simd_width;
        for (size_t lane = 0; lane < simd_width; ++lane)
            if (likely[lane] && stands_at(content, bytes.data + at + lane, mismatch, work))
                return static_cast<int64_t>(at + lane);
    }
    for (; at < places && work >= 0; ++at)
        if (stands_at(content, bytes.data + at, mismatch, work))
            return static_cast<int64_t>(at);
    return -1;
}

} // namespace weir::detect::rules
