// The native function of quic.py.
#pragma once

#include "weir/quic_keys.hh"
#include "weir/stack.hh"

namespace weir::quic {

/// Returns four bytes of packet number, followed by the decrypted frames. The result is empty if
/// the packet is cut short, or the keys do not fit.
inline layers::Span open_initial(layers::Host &host, const layers::Span &packet, uint64_t number_at,
                                 uint64_t version, const layers::Span &connection_id,
                                 bool from_client, uint64_t last_number) {
    constexpr size_t number_size = 4;
    const std::optional<QuicKeys> keys =
        QuicKeys::derive(static_cast<uint32_t>(version), connection_id.bytes, from_client);
    if (!keys || packet.bytes.size != packet.length)
        return {};
    uint8_t *const copy = host.scratch(packet.bytes.size);
    const std::optional<QuicKeys::Opened> opened =
        keys->open(packet.bytes, number_at, static_cast<uint32_t>(last_number), copy);
    if (!opened)
        return {};
    uint8_t *const plain = copy + (opened->frames.data - copy) - number_size;
    for (size_t i = 0; i < number_size; ++i)
        plain[i] = static_cast<uint8_t>(opened->number >> 8 * (number_size - 1 - i));
    return layers::Span::of({plain, number_size + opened->frames.size});
}

} // namespace weir::quic
