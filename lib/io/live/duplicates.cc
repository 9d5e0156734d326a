#include "io/live/duplicates.hh"

#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace weir::io::live {
namespace {

constexpr size_t set_count = 1 << 14;
constexpr size_t path_count = 1 << 16;
/// A path's counts are halved at this many packets, so that they follow a change of the mirror.
constexpr uint32_t path_memory = 256;

bool is_ipv4(Bytes ip) {
    return ip[0] >> 4 == 4;
}

uint8_t hop_limit_of(Bytes ip) {
    return ip[is_ipv4(ip) ? 8 : 7];
}

/// Leaves out the traffic class, the hop limit and the header's checksum.
uint64_t digest_of(Bytes ip) {
    std::array<uint8_t, 12> head;
    std::memcpy(head.data(), ip.data, head.size());
    if (is_ipv4(ip)) {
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
    : _window(window), _copies(copies), _sets(set_count), _paths(path_count) {}

Bytes Duplicates::datagram_of(const Frame &frame) const {
    Packet packet;
    packet.frame = frame;
    const Decoded decoded = _decoder.decode(packet);
    if (decoded != Decoded::fragment)
        return decoded == Decoded::flow ? packet.ip : Bytes{};
    FragmentInfo fragment_info;
    _decoder.fragment_info(packet, fragment_info);
    return fragment_info.outermost.piece.bytes;
}

Duplicates::Path &Duplicates::path_of(Bytes ip) {
    const Bytes addresses = is_ipv4(ip) ? ip.after(12).first(8) : ip.after(8).first(32);
    const uint64_t digest = XXH3_64bits(addresses.data, addresses.size);
    Path &path = _paths[digest % path_count];
    if (path.digest != digest)
        path = {digest};
    if (path.originals >= path_memory)
        path = {digest, path.originals / 2, path.repeated / 2};
    return path;
}

bool Duplicates::is_copy(const Frame &frame) {
    const Bytes ip = datagram_of(frame);
    if (ip.empty())
        return false;
    const uint64_t digest = digest_of(ip);
    Path &path = path_of(ip);
    std::array<Original, 4> &set = _sets[digest % set_count];
    for (Original &original : set) {
        if (original.digest == digest && original.copies != 0 &&
            std::abs(frame.time - original.time) <= _window) {
            const bool has_id = is_ipv4(ip) && ip.be16(4) != 0;
            const bool was_routed = original.hop_limit != hop_limit_of(ip);
            const bool is_mirrored =
                4 * path.repeated >= 3 * std::min(original.earlier, path.originals);
            path.repeated += original.copies == _copies;
            --original.copies;
            return has_id || was_routed || is_mirrored;
        }
    }
    const auto is_spent_sooner = [](const Original &a, const Original &b) {
        return std::pair(a.copies != 0, a.time) < std::pair(b.copies != 0, b.time);
    };
    *std::min_element(set.begin(), set.end(), is_spent_sooner) = {
        digest, frame.time, _copies, path.originals++, hop_limit_of(ip)};
    return false;
}

} // namespace weir::io::live
