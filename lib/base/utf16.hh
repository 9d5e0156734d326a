// Converts the UTF-16 of Windows protocols.
#pragma once

#include <string>

#include "weir/bytes.hh"

namespace weir::base {

/// Converts little-endian UTF-16 to UTF-8, and leaves out NULs. A surrogate without its partner is
/// encoded like any other character, so that different names stay different.
inline std::string utf8_of_utf16(Bytes wide) {
    std::string text;
    text.reserve(wide.size / 2);
    for (size_t at = 0; at + 2 <= wide.size; at += 2) {
        uint32_t code = wide.load<uint16_t>(at);
        if ((code & 0xFC00) == 0xD800 && at + 4 <= wide.size && (wide[at + 3] & 0xFC) == 0xDC) {
            at += 2;
            code = 0x10000 + ((code & 0x3FF) << 10 | (wide.load<uint16_t>(at) & 0x3FF));
        }
        if (code == 0)
            continue;
        constexpr uint8_t lead_bits[] = {0x00, 0xC0, 0xE0, 0xF0};
        unsigned trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        text += static_cast<char>(lead_bits[trailing] | code >> 6 * trailing);
        while (trailing-- > 0)
            text += static_cast<char>(0x80 | (code >> 6 * trailing & 0x3F));
    }
    return text;
}

} // namespace weir::base
