// Digests and other bytes in hexadecimal.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "weir/bytes.hh"

namespace weir::base {

/// In lower case.
inline std::array<char, 2> hex_digits(uint8_t byte) {
    constexpr std::string_view digits = "0123456789abcdef";
    return {digits[byte >> 4], digits[byte & 0x0F]};
}

/// In lower case. Every TLS record has several, and `fmt` takes too long to pad each byte.
inline std::string hex_of(Bytes bytes) {
    std::string text(2 * bytes.size, '0');
    for (size_t at = 0; at < bytes.size; ++at)
        std::copy_n(hex_digits(bytes[at]).data(), 2, &text[2 * at]);
    return text;
}

} // namespace weir::base
