#include "proxy/core/endpoint.hh"

#include <fmt/format.h>
#include <netinet/in.h>

namespace weir::proxy {

Endpoint endpoint_of(const sockaddr_storage &address) {
    Endpoint endpoint;
    if (address.ss_family == AF_INET) {
        const auto &v4 = reinterpret_cast<const sockaddr_in &>(address);
        std::memcpy(endpoint.address.data(), &v4.sin_addr, 4);
        endpoint.port = ntohs(v4.sin_port);
    } else if (address.ss_family == AF_INET6) {
        const auto &v6 = reinterpret_cast<const sockaddr_in6 &>(address);
        const size_t skipped = IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr) ? 12 : 0;
        std::memcpy(endpoint.address.data(), v6.sin6_addr.s6_addr + skipped, 16 - skipped);
        endpoint.port = ntohs(v6.sin6_port);
        endpoint.ip_version = skipped ? 4 : 6;
    }
    return endpoint;
}

socklen_t write_endpoint(const Endpoint &endpoint, sockaddr_storage &address) {
    address = {};
    if (endpoint.ip_version == 4) {
        auto &v4 = reinterpret_cast<sockaddr_in &>(address);
        v4.sin_family = AF_INET;
        v4.sin_port = htons(endpoint.port);
        std::memcpy(&v4.sin_addr, endpoint.address.data(), 4);
        return sizeof v4;
    }
    auto &v6 = reinterpret_cast<sockaddr_in6 &>(address);
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(endpoint.port);
    std::memcpy(&v6.sin6_addr, endpoint.address.data(), 16);
    return sizeof v6;
}

std::string endpoint_text(const Endpoint &endpoint) {
    const std::string address = address_text(endpoint.address_bytes());
    return endpoint.ip_version == 4 ? fmt::format("{}:{}", address, endpoint.port)
                                    : fmt::format("[{}]:{}", address, endpoint.port);
}

std::array<Endpoint, 2> in_one_family(const Endpoint &one, const Endpoint &other) {
    std::array<Endpoint, 2> ends{one, other};
    for (Endpoint &end : ends)
        if (end.ip_version == 4 && one.ip_version != other.ip_version) {
            const auto [a, b, c, d] = end.address_bytes().load<std::array<uint8_t, 4>>(0);
            end.address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF, a, b, c, d};
            end.ip_version = 6;
        }
    return ends;
}

Networks::Networks(const std::vector<std::string> &words) {
    std::vector<Interval<IpNumber>> ranges;
    for (const std::string &word : words) {
        const std::optional<IpPrefix> prefix = parse_ip_prefix(word);
        if (!prefix || !prefix->length || prefix->has_host_bits())
            throw std::invalid_argument(
                fmt::format("{:?} is not an address, or a network such as 10.0.0.0/8", word));
        ranges.push_back(prefix->range());
    }
    _addresses = IntervalSet<IpNumber>(std::move(ranges));
}

} // namespace weir::proxy
