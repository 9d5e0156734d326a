#include "io/snort/framing.hh"

#include <net/ethernet.h>

namespace weir::io::snort {
namespace {

Framing typed_at(size_t at, uint8_t header_size, Bytes frame) {
    if (frame.size < header_size)
        return {};
    return Framing{frame.be16(at), header_size, Framing::Kind::other_link};
}

Framing bare_ip(uint8_t header_size, Bytes frame) {
    if (frame.size <= header_size)
        return {};
    const uint16_t type = frame[header_size] >> 4 == 6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP;
    return Framing{type, header_size, Framing::Kind::other_link};
}

} // namespace

Framing Framing::of_other_link(uint16_t link, Bytes frame) {
    constexpr uint16_t dlt_raw = 12;
    constexpr uint16_t raw_ipv4 = 228;
    constexpr uint16_t raw_ipv6 = 229;
    switch (link) {
    case link_type::linux_sll:
        return typed_at(14, 16, frame);
    case link_type::linux_sll2:
        return typed_at(0, 20, frame);
    case link_type::null:
    case link_type::loop:
        return bare_ip(4, frame);
    case link_type::raw_ip:
    case dlt_raw:
    case raw_ipv4:
    case raw_ipv6:
        return bare_ip(0, frame);
    default:
        return {};
    }
}

void Framing::copy(Bytes frame, uint8_t *out) const {
    if (!is_native()) {
        out = std::fill_n(out, 2 * ETHER_ADDR_LEN, 0);
        *out++ = ether_type >> 8;
        *out++ = ether_type & 0xff;
        frame = frame.after(header_size);
    }
    std::copy(frame.begin(), frame.end(), out);
}

} // namespace weir::io::snort
