// Sixteen bytes, compared at once.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weir::detect::rules {

constexpr size_t lanes = 16;
using Lanes = uint8_t __attribute__((vector_size(lanes)));
/// What a comparison of `Lanes` gives.
using Truths = int8_t __attribute__((vector_size(lanes)));

/// It tells a letter's cases apart.
constexpr uint8_t case_bit = 0x20;

inline bool any(Truths truths) {
    return __builtin_bit_cast(unsigned __int128, truths) != 0;
}

} // namespace weir::detect::rules
