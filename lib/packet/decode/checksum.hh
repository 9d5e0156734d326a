// The Internet checksum (RFC 1071).
#pragma once

#include "weir/bytes.hh"

namespace weir::packet {

/// Sums words as they lie in memory, which works in either byte order, and swaps once at the end.
class InternetChecksum {
  public:
    /// Only the last part may have an odd size.
    InternetChecksum &add(Bytes bytes) {
        size_t at = 0;
        for (; at + 8 <= bytes.size; at += 8) {
            const auto words = bytes.load<uint64_t>(at);
            _sum += (words >> 32) + (words & 0xffffffff);
        }
        for (; at < bytes.size; ++at)
            _sum += uint32_t{bytes[at]} << (at % 2 * 8);
        return *this;
    }

    /// Serves both IP versions, whose pseudo-headers differ only in address size and zero padding.
    InternetChecksum &add_pseudo_header(Bytes source, Bytes destination, uint8_t protocol,
                                        uint32_t length) {
        _sum += uint64_t{__builtin_bswap32(protocol)} + __builtin_bswap32(length);
        return add(source).add(destination);
    }

    /// What belongs, big-endian, in a checksum field that was summed as zero. Bytes that already
    /// hold their right checksum give 0.
    uint16_t value() const {
        uint64_t sum = _sum;
        while (sum >> 16)
            sum = (sum >> 16) + (sum & 0xffff);
        return __builtin_bswap16(static_cast<uint16_t>(~sum));
    }

  private:
    uint64_t _sum = 0;
};

inline uint16_t internet_checksum(Bytes bytes) {
    return InternetChecksum().add(bytes).value();
}

} // namespace weir::packet
