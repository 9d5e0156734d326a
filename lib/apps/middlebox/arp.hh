// ARP for IPv4 on Ethernet (RFC 826).
#pragma once

#include <string>

#include "apps/middlebox/wire.hh"

namespace weir::apps::middlebox {

struct Station {
    Mac mac;
    uint32_t address;
};

struct Arp {
    bool is_request;
    Station sender;
    Station target;
};

std::optional<Arp> read_arp(Bytes frame);
/// A request is broadcast, and a reply goes to its target.
Buffer frame_of(const Arp &arp);

/// An Ethernet address, or the name of an interface that has one. Throws `std::invalid_argument`.
Mac find_mac(const std::string &address_or_device);

} // namespace weir::apps::middlebox
