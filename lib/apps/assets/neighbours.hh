// Learns the MAC address of an IP address from the host's own ARP and neighbour discovery messages.
// The Ethernet header of other packets may hold a router's address.
#pragma once

#include <optional>

#include "apps/assets/asset.hh"

namespace weir::apps::assets {

/// The sender of an ARP request or reply, on Ethernet or a cooked link.
std::optional<Asset> neighbour_in_arp(const Frame &frame);
/// From an ICMPv6 packet that is a solicitation or an advertisement.
std::optional<Asset> neighbour_in_discovery(const Packet &packet);

} // namespace weir::apps::assets
