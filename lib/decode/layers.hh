// The built-in layers, one family to a file, and the pieces that families share.
#pragma once

#include "decode/layer.hh"

namespace weir {

/// Each family adds its layers, the most common first.
void add_ethernet_layers(LayerTable &table);
void add_host_link_layers(LayerTable &table);
void add_wireless_layers(LayerTable &table);
void add_mpls_layers(LayerTable &table);
void add_ppp_layers(LayerTable &table);
void add_ip_tunnel_layers(LayerTable &table);
void add_udp_tunnel_layers(LayerTable &table);

constexpr size_t ethernet_header_size = 14;
constexpr size_t ether_type_at = 12;
constexpr size_t vlan_tag_size = 4;
constexpr uint16_t vlan_id_mask = 0x0fff;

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

} // namespace weir
