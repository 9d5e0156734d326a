// Digests and other bytes in hexadecimal.
#pragma once

#include <string>

#include "weir/bytes.hh"

namespace weir::base {

/// In lower case. Every TLS record has several, and `fmt` takes too long to pad each byte.
inline std::string hex_of(Bytes bytes) {
    constexpr char digits[] = "0123456789abcdef";
    std::string text(2 * bytes.size, '0');
    for (size_t at = 0; at < bytes.size; ++at) {
        text[2 * at] = digits[bytes[at] >> 4];
        text[2 * at + 1] = digits[bytes[at] & 0x0F];
    }
    return text;
}

} // namespace weir::base
