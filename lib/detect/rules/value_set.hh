// The addresses and ports of a rule's header.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "weir/packet.hh"

namespace weir::detect::rules {

/// Sorted, disjoint and inclusive ranges.
template <typename T>
struct ValueSet {
    struct Span {
        T first;
        T last;
    };
    std::vector<Span> spans;

    /// Not for hosts, which are too many.
    size_t size() const {
        size_t sum = 0;
        for (const Span &span : spans)
            sum += size_t{span.last} - span.first + 1;
        return sum;
    }
    bool has(T value) const {
        const auto found = std::partition_point(
            spans.begin(), spans.end(), [&](const Span &span) { return span.last < value; });
        return found != spans.end() && found->first <= value;
    }
};

/// An IPv6 address as a number. IPv4 is mapped into `::ffff:0:0/96`.
using Host = unsigned __int128;
Host host_of(const Address &address, uint8_t ip_version);

using HostSet = ValueSet<Host>;
using PortSet = ValueSet<uint16_t>;

/// These read `any`, values, ranges or prefixes, `!` and nested `[lists]`, with variables already
/// replaced. They throw `std::invalid_argument`, also for a set that holds nothing.
HostSet parse_hosts(std::string_view text);
PortSet parse_ports(std::string_view text);

} // namespace weir::detect::rules
