#include "apps/middlebox/nat_options.hh"

#include <fmt/format.h>
#include <stdexcept>

namespace weir::apps::middlebox {

uint32_t parse_ipv4_host(std::string_view text) {
    const Span span = parse_addresses(text);
    if (span.low[0] != 4 || span.low != span.high)
        throw std::invalid_argument(fmt::format("{:?} is not one IPv4 address", text));
    return span.low[2];
}

NatOptions parse_nat_options(std::string_view networks, std::string_view gateway,
                             std::string_view public_address, std::string_view ports) {
    const Span span = parse_ports(ports);
    NatOptions options{Networks(networks),
                       parse_ipv4_host(gateway),
                       parse_ipv4_host(public_address),
                       {static_cast<uint16_t>(span.low[2]), static_cast<uint16_t>(span.high[2])}};
    if (options.ports.first == 0)
        throw std::invalid_argument("PORTS must not include 0");
    if (!options.is_inside(options.gateway))
        throw std::invalid_argument("GATEWAY must lie in NETWORKS");
    if (options.is_inside(options.public_address))
        throw std::invalid_argument("PUBLIC must lie outside NETWORKS");
    return options;
}

} // namespace weir::apps::middlebox
