#include "output/zeek/local_address.hh"

#include "base/ip_address.hh"

namespace weir::output {
namespace {

IntervalSet<IpNumber> local_networks() {
    std::vector<Interval<IpNumber>> ranges;
    for (const char *prefix :
         {"0.0.0.0/8",       "10.0.0.0/8",     "100.64.0.0/10", "127.0.0.0/8",    "169.254.0.0/16",
          "172.16.0.0/12",   "192.0.0.0/24",   "192.0.2.0/24",  "192.168.0.0/16", "198.18.0.0/15",
          "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/24",  "239.0.0.0/8",    "240.0.0.0/4",
          "::/127",          "64:ff9b:1::/48", "100::/64",      "2001::/23",      "2001:db8::/32",
          "fc00::/7",        "fe80::/9"})
        ranges.push_back(parse_ip_prefix(prefix).value().range());
    return IntervalSet<IpNumber>(std::move(ranges));
}

} // namespace

bool is_local(const Address &address, uint8_t ip_version) {
    static const IntervalSet<IpNumber> networks = local_networks();
    // A 6to4 address, in 2002::/16, is as local as the IPv4 address in its next four bytes.
    if (ip_version == 6 && address[0] == 0x20 && address[1] == 0x02)
        return networks.has(IpNumber(Bytes{&address[2], 4}));
    return networks.has({address, ip_version});
}

} // namespace weir::output
