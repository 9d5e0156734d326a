#include "live/duplicates.hh"

#include <xxhash.h>

#include <cstdlib>

namespace weir::live {
namespace {

constexpr size_t set_count = 1 << 14;

/// Leaves out the traffic class, the hop limit and the header's checksum.
uint64_t digest_of(Bytes ip) {
    std::array<uint8_t, 12> head;
    std::memcpy(head.data(), ip.data, head.size());
    if (ip[0] >> 4 == 4) {
        head[1] = head[8] = head[10] = head[11] = 0;
    } else {
        head[0] = head[7] = 0;
        head[1] &= 0x0f;
    }
    const Bytes rest = ip.after(head.size());
    return XXH3_64bits_withSeed(rest.data, rest.size, XXH3_64bits(head.data(), head.size()));
}

} // namespace

Duplicates::Duplicates(Time window, uint32_t copies)
    : _window(window), _copies(copies), _sets(set_count) {}

Bytes Duplicates::datagram_of(const Frame &frame) const {
    Packet packet;
    packet.frame = frame;
    const Decoded decoded = _decoder.decode(packet);
    if (decoded != Decoded::fragment)
        return decoded == Decoded::flow ? packet.ip : Bytes{};
    Glimpse glimpse;
    _decoder.glimpse(packet, glimpse);
    return glimpse.outermost.piece.bytes;
}

bool Duplicates::is_copy(const Frame &frame) {
    const Bytes ip = datagram_of(frame);
    if (ip.empty())
        return false;
    const uint64_t digest = digest_of(ip);
    std::array<Original, 4> &set = _sets[digest % set_count];
    for (Original &original : set) {
        if (original.digest == digest && original.copies != 0 &&
            std::abs(frame.time - original.time) <= _window) {
            --original.copies;
            return true;
        }
    }
    const auto is_spent_sooner = [](const Original &a, const Original &b) {
        return std::pair(a.copies != 0, a.time) < std::pair(b.copies != 0, b.time);
    };
    *std::min_element(set.begin(), set.end(), is_spent_sooner) = {digest, frame.time, _copies};
    return false;
}

} // namespace weir::live
