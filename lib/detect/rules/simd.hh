// Sixteen bytes, compared at once.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weir::detect::rules {

constexpr size_t simd_width = 16;
using SimdBytes = uint8_t __attribute__((vector_size(simd_width)));
/// What a comparison of `SimdBytes` gives.
using SimdMask = int8_t __attribute__((vector_size(simd_width)));

/// The bit in which the upper and lower case of an ASCII letter differ.
constexpr uint8_t case_bit = 0x20;

inline bool any(SimdMask mask) {
    // As one 128-bit integer, the mask would be passed through the stack.
    using Halves = uint64_t __attribute__((vector_size(simd_width)));
    const auto halves = __builtin_bit_cast(Halves, mask);
    return (halves[0] | halves[1]) != 0;
}

} // namespace weir::detect::rules
