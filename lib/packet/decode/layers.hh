// The built-in layers, one family to a file, and the pieces that families share.
#pragma once

#include "packet/decode/layer.hh"

namespace weir::packet {

/// Each family adds its layers, the most common first.
void add_ethernet_layers(LayerTable &table);
void add_host_link_layers(LayerTable &table);
void add_wireless_layers(LayerTable &table);
void add_mpls_layers(LayerTable &table);
void add_ppp_layers(LayerTable &table);
void add_ip_tunnel_layers(LayerTable &table);
void add_udp_tunnel_layers(LayerTable &table);
void add_mirror_layers(LayerTable &table);

/// Link types that other layers carry.
namespace link_type {
constexpr uint16_t wifi = 105;
constexpr uint16_t prism = 119;
constexpr uint16_t radiotap = 127;
constexpr uint16_t avs = 163;
} // namespace link_type

constexpr size_t ethernet_header_size = 14;
constexpr size_t ether_type_at = 12;
constexpr size_t vlan_tag_size = 4;
constexpr uint16_t vlan_id_mask = 0x0fff;

/// A header of a fixed size that says nothing, in front of a frame of a known link type.
template <size_t Size, uint16_t Link>
Next prefix(Cursor &cursor) {
    return cursor.skip(Size) ? Next::link(Link) : Next::cut();
}

/// What VXLAN-GPE and NSH mean by a "next protocol".
inline Next overlay_protocol(uint8_t number) {
    constexpr uint16_t types[] = {ether_type::ipv4, ether_type::ipv6, ether_type::bridged,
                                  ether_type::nsh, ether_type::mpls};
    return number >= 1 && number <= std::size(types) ? Next::ether(types[number - 1])
                                                     : Next::not_ip();
}

/// IP with nothing but its own first byte to give the version.
inline Next raw_ip(Cursor &cursor) {
    if (cursor.bytes.empty())
        return Next::cut();
    switch (cursor.bytes[0] >> 4) {
    case 4:
        return Next::ether(ether_type::ipv4);
    case 6:
        return Next::ether(ether_type::ipv6);
    default:
        return Next::not_ip();
    }
}

} // namespace weir::packet
