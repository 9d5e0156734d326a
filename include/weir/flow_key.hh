// Writes a flow key. A packet's direction cannot be predicted, so nothing here branches on it; and
// the key is hashed soon after, so no store is narrower than the hash's loads, which would stall.
#pragma once

#include <cstddef>

#include "weir/packet.hh"

namespace weir::packet {

/// A key as its packet has it, with the ends not yet sorted.
struct KeyParts {
    const uint8_t *source;
    const uint8_t *destination;
    uint16_t source_port;
    uint16_t destination_port;
    uint8_t protocol;
    uint8_t ip_version;
    std::array<uint16_t, 3> vlan;
    uint32_t tunnel;
};

/// Whether the source sorts behind the destination: by address bytes, then by port.
inline bool sorts_second(const KeyParts &parts) {
    const size_t size = parts.ip_version == 4 ? 4 : sizeof(Address);
    const Bytes source{parts.source, size};
    const Bytes destination{parts.destination, size};
    if (parts.ip_version == 4)
        return (uint64_t{source.be32(0)} << 16 | parts.source_port) >
               (uint64_t{destination.be32(0)} << 16 | parts.destination_port);

    const auto by_word = [&](size_t at, bool if_equal) -> bool {
        const uint64_t from = __builtin_bswap64(source.load<uint64_t>(at));
        const uint64_t to = __builtin_bswap64(destination.load<uint64_t>(at));
        return (from > to) | ((from == to) & if_equal);
    };
    return by_word(0, by_word(8, parts.source_port > parts.destination_port));
}

inline void write_address(Address &to, const uint8_t *from, uint8_t version) {
    using Words = uint32_t __attribute__((vector_size(sizeof(Address))));
    const Bytes bytes{from, sizeof(Address)};
    const Words words = version == 4 ? Words{bytes.load<uint32_t>(0)} : bytes.load<Words>(0);
    std::memcpy(to.data(), &words, sizeof words);
}

/// Returns which end of the key sent the datagram.
inline uint8_t write_key(FlowKey &key, const KeyParts &parts) {
    const unsigned sender = sorts_second(parts);
    write_address(key.address[sender], parts.source, parts.ip_version);
    write_address(key.address[sender ^ 1], parts.destination, parts.ip_version);

    static_assert(offsetof(FlowKey, port) == 32 && offsetof(FlowKey, protocol) == 36 &&
                  offsetof(FlowKey, ip_version) == 37 && offsetof(FlowKey, vlan) == 38 &&
                  offsetof(FlowKey, tunnel) == 44);
    const uint32_t ports = parts.source_port | uint32_t{parts.destination_port} << 16;
    const unsigned turn = sender * 16;
    const uint64_t tail[] = {
        (ports << turn | ports >> (-turn & 31)) | uint64_t{parts.protocol} << 32 |
            uint64_t{parts.ip_version} << 40 | uint64_t{parts.vlan[0]} << 48,
        parts.vlan[1] | uint64_t{parts.vlan[2]} << 16 | uint64_t{parts.tunnel} << 32};
    std::memcpy(reinterpret_cast<uint8_t *>(&key) + offsetof(FlowKey, port), tail, sizeof tail);
    return sender;
}

} // namespace weir::packet
