// Which thread an address, or a pair of them, belongs to. lib/io/live/fanout.cc has the kernel do the
// same sums.
#pragma once

#include "weir/packet.hh"

namespace weir::io {

constexpr unsigned max_threads = 256;
constexpr uint32_t address_multiplier = 0x9e37'79b1;

/// The sum of an address's big-endian words.
inline uint32_t fold(Bytes address) {
    uint32_t sum = 0;
    for (size_t at = 0; at < address.size; at += 4)
        sum += address.be32(at);
    return sum;
}
inline uint32_t fold(const Address &address) {
    return fold(Bytes{address.data(), address.size()});
}

/// `folded` is one address's `fold`, or the sum of two.
inline unsigned thread_of(uint32_t folded, unsigned threads) {
    return ((folded * address_multiplier) >> 16) * threads >> 16;
}

} // namespace weir::io
