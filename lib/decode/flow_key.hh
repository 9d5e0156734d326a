// Writes a flow key. A packet's direction cannot be predicted, so nothing here branches on it; and
// the key is hashed soon after, so no store is narrower than the hash's loads, which would stall.
#pragma once

#include <cstddef>

#include "decode/layer.hh"
#include "decode/transport.hh"
#include "weir/packet.hh"

namespace weir {

/// Whether the source sorts behind the destination: by address bytes, then by port.
inline bool sorts_second(const Datagram &datagram, const Transport &transport) {
    const Bytes source{datagram.source, datagram.address_size()};
    const Bytes destination{datagram.destination, datagram.address_size()};
    if (datagram.version == 4)
        return (uint64_t{source.be32(0)} << 16 | transport.source_port) >
               (uint64_t{destination.be32(0)} << 16 | transport.destination_port);

    const auto by_word = [&](size_t at, bool if_equal) -> bool {
        const uint64_t from = __builtin_bswap64(source.load<uint64_t>(at));
        const uint64_t to = __builtin_bswap64(destination.load<uint64_t>(at));
        return (from > to) | ((from == to) & if_equal);
    };
    return by_word(0, by_word(8, transport.source_port > transport.destination_port));
}

inline void write_address(Address &to, const uint8_t *from, uint8_t version) {
    using Words = uint32_t __attribute__((vector_size(sizeof(Address))));
    const Bytes bytes{from, sizeof(Address)};
    const Words words = version == 4 ? Words{bytes.load<uint32_t>(0)} : bytes.load<Words>(0);
    std::memcpy(to.data(), &words, sizeof words);
}

/// Returns which end of the key sent the datagram.
inline uint8_t write_key(FlowKey &key, const Datagram &datagram, const Transport &transport,
                         const Tags &tags) {
    const unsigned sender = sorts_second(datagram, transport);
    write_address(key.address[sender], datagram.source, datagram.version);
    write_address(key.address[sender ^ 1], datagram.destination, datagram.version);

    static_assert(offsetof(FlowKey, port) == 32 && offsetof(FlowKey, protocol) == 36 &&
                  offsetof(FlowKey, ip_version) == 37 && offsetof(FlowKey, vlan) == 38 &&
                  offsetof(FlowKey, tunnel) == 44);
    const uint32_t ports = transport.source_port | uint32_t{transport.destination_port} << 16;
    const unsigned turn = sender * 16;
    const uint64_t tail[] = {
        (ports << turn | ports >> (-turn & 31)) | uint64_t{datagram.protocol} << 32 |
            uint64_t{datagram.version} << 40 | uint64_t{tags.vlan[0]} << 48,
        tags.vlan[1] | uint64_t{tags.vlan[2]} << 16 | uint64_t{tags.tunnel} << 32};
    std::memcpy(reinterpret_cast<uint8_t *>(&key) + offsetof(FlowKey, port), tail, sizeof tail);
    return sender;
}

} // namespace weir
