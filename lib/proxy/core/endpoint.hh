// Endpoints as the kernel has them, as text, and as members of a set of networks.
#pragma once

#include <sys/socket.h>

#include "base/ip_address.hh"
#include "weir/exchange.hh"

namespace weir::proxy {

/// An IPv4 address that is mapped into IPv6 comes out as IPv4.
Endpoint endpoint_of(const sockaddr_storage &address);
/// Returns the size of the address.
socklen_t write_endpoint(const Endpoint &endpoint, sockaddr_storage &address);
/// `192.0.2.1:80` or `[::1]:80`
std::string endpoint_text(const Endpoint &endpoint);

/// If the two differ in their IP version, this maps the IPv4 one into IPv6.
std::array<Endpoint, 2> in_one_family(const Endpoint &one, const Endpoint &other);

class Networks {
  public:
    Networks() = default;
    /// Takes addresses and prefixes. Throws `std::invalid_argument`.
    explicit Networks(const std::vector<std::string> &words);

    bool empty() const { return _addresses.empty(); }
    bool has(const Endpoint &endpoint) const {
        return _addresses.has(IpNumber(endpoint.address_bytes()));
    }

  private:
    IntervalSet<IpNumber> _addresses;
};

} // namespace weir::proxy
