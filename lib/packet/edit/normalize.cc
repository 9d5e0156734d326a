#include "packet/edit/normalize.hh"

#include <algorithm>
#include <array>
#include <vector>

#include "packet/decode/checksum.hh"
#include "packet/decode/ip.hh"
#include "packet/edit/edit.hh"
#include "weir/tcp_header.hh"

namespace weir::packet {
namespace {

constexpr size_t seq_at = 4, flags_at = 13, checksum_at = 16, urgent_pointer_at = 18;

template <size_t size>
std::array<uint8_t, size> big_endian(uint32_t value) {
    std::array<uint8_t, size> bytes{};
    for (size_t i = 0; i < size; ++i)
        bytes[i] = value >> 8 * (size - 1 - i);
    return bytes;
}

/// Changes a field of the TCP header, and updates the checksum.
template <size_t size>
void set_field(const Packet &packet, uint8_t *frame, size_t at, uint32_t value) {
    const std::array<uint8_t, size> bytes = big_endian<size>(value);
    apply_edit(packet, frame, packet.transport.data - frame + at, {bytes.data(), size});
}

void store_be16(uint8_t *to, uint32_t value) {
    std::copy_n(big_endian<2>(value).begin(), 2, to);
}

/// Computes the TCP checksum from scratch, since a host with checksum offload leaves it unfinished.
void write_checksum(const Packet &packet, uint8_t *frame, size_t payload_size) {
    Datagram datagram{};
    std::optional<Fragment> fragment;
    read_ip(packet.key.ip_version, packet.ip, packet.ip_length, datagram, fragment);
    const Bytes segment{packet.transport.data, packet.transport.size + payload_size};
    uint8_t *field = frame + (segment.data - frame) + checksum_at;
    store_be16(field, 0);
    InternetChecksum sum;
    sum.add_pseudo_header({datagram.source, datagram.address_size()},
                          {datagram.destination, datagram.address_size()}, protocol::tcp,
                          segment.size);
    store_be16(field, sum.add(segment).value());
}

void set_ip_length(const Packet &packet, uint8_t *frame, uint32_t length) {
    const bool is_ipv4 = packet.key.ip_version == 4;
    const auto field = big_endian<2>(is_ipv4 ? length : length - ipv6_header_size);
    apply_edit(packet, frame, packet.ip.data - frame + (is_ipv4 ? 2 : 4), {field.data(), 2});
}

void blank_and_displace(const Packet &packet, uint8_t *frame) {
    const TcpHeader header{packet.transport};
    const std::vector<uint8_t> zeros(packet.payload.size);
    apply_edit(packet, frame, packet.payload.data - frame, {zeros.data(), zeros.size()});
    if (!header.has(tcp_flag::rst))
        set_field<4>(packet, frame, seq_at, (header.seq() - max_window).value());
}

} // namespace

void clear_urgent(const Packet &packet, uint8_t *frame) {
    set_field<1>(packet, frame, flags_at, TcpHeader{packet.transport}.flags() & ~tcp_flag::urg);
    set_field<2>(packet, frame, urgent_pointer_at, 0);
}

void strip_payload(const Packet &packet, uint8_t *frame, uint32_t count) {
    if (packet.tunnels != 0 || packet.ip_length > UINT16_MAX)
        return blank_and_displace(packet, frame);

    const TcpHeader header{packet.transport};
    const Bytes rest = packet.payload.after(count);
    if (!rest.empty() || header.has(tcp_flag::fin))
        set_field<4>(packet, frame, seq_at, (header.seq() + count).value());
    uint8_t *payload = frame + (packet.payload.data - frame);
    std::fill_n(std::copy(rest.begin(), rest.end(), payload), count, 0); // now the link's padding
    set_ip_length(packet, frame, packet.ip_length - count);
    write_checksum(packet, frame, rest.size);
}

} // namespace weir::packet
