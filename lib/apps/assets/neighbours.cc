#include "apps/assets/neighbours.hh"

#include <fmt/format.h>

#include "packet/decode/layer.hh"

namespace weir::apps::assets {
namespace {

constexpr size_t mac_size = 6;

Asset neighbour(Bytes address, Bytes mac) {
    Asset asset;
    asset.kind = Kind::mac;
    asset.ip_version = address.size == 4 ? 4 : 6;
    std::copy(address.begin(), address.end(), asset.address.begin());
    asset.evidence = fmt::format("{:02x}", fmt::join(mac.first(mac_size), ":"));
    return asset;
}

/// Empty unless the frame holds ARP.
Bytes arp_of(const Frame &frame) {
    size_t type_at = 12;
    size_t payload_at = 14;
    if (frame.link == link_type::linux_sll)
        type_at = 14, payload_at = 16;
    else if (frame.link == link_type::linux_sll2)
        type_at = 0, payload_at = 20;
    else if (frame.link != link_type::ethernet)
        return {};
    for (; payload_at <= frame.bytes.size; type_at = payload_at + 2, payload_at += 4) {
        const uint16_t type = frame.bytes.be16(type_at);
        if (type == 0x0806)
            return frame.bytes.after(payload_at);
        if (!ether_type::is_vlan_tag(type))
            break;
    }
    return {};
}

} // namespace

std::optional<Asset> neighbour_in_arp(const Frame &frame) {
    constexpr uint32_t ipv4_with_sizes = 0x0800'06'04;
    const Bytes arp = arp_of(frame);
    if (arp.size < 18 || arp.be32(2) != ipv4_with_sizes)
        return std::nullopt;
    return neighbour(arp.after(14).first(4), arp.after(8));
}

std::optional<Asset> neighbour_in_discovery(const Packet &packet) {
    // RFC 4861: from a router solicitation (133) to a neighbour advertisement (136).
    constexpr uint8_t first_type = 133;
    constexpr uint8_t advertisement = 136;
    constexpr std::array<size_t, 4> header_sizes = {8, 16, 24, 24};
    constexpr uint8_t on_link_hop_limit = 255;
    const Bytes message{packet.transport.data, packet.transport.size + packet.payload.size};
    if (message.empty() || message[0] < first_type || message[0] > advertisement ||
        packet.ip[7] != on_link_hop_limit)
        return std::nullopt;

    const bool of_target = message[0] == advertisement;
    for (Bytes option = message.after(header_sizes[message[0] - first_type]);
         option.size >= 8 && option[1] != 0; option = option.after(size_t{8} * option[1]))
        if (option[0] == (of_target ? 2 : 1) && option[1] == 1)
            return neighbour((of_target ? message : packet.ip).after(8).first(16), option.after(2));
    return std::nullopt;
}

} // namespace weir::apps::assets
