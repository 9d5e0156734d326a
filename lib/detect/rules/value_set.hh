// The addresses and ports of a rule's header.
#pragma once

#include <string_view>

#include "base/ip_address.hh"
#include "weir/packet.hh"

namespace weir::detect::rules {

/// An IPv6 address as a number. IPv4 is mapped into `::ffff:0:0/96`.
using Host = unsigned __int128;
inline Host host_of(const IpNumber &address) {
    return address.ip_version == 4 ? Host{0xffff} << 32 | address.bits : address.bits;
}

using HostSet = IntervalSet<Host>;
using PortSet = IntervalSet<uint16_t>;
using PortRange = Interval<uint16_t>;

/// These read `any`, values, ranges or prefixes, `!` and nested `[lists]`, with variables already
/// replaced. They throw `std::invalid_argument`, also for a set that holds nothing.
HostSet parse_hosts(std::string_view text);
PortSet parse_ports(std::string_view text);

} // namespace weir::detect::rules
