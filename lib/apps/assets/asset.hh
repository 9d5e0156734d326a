// One fact about one host.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <tuple>

#include "weir/packet.hh"

namespace weir::apps::assets {

enum class Kind : uint8_t {
    host,   ///< it has sent a packet
    mac,    ///< from ARP or neighbour discovery
    syn,    ///< the fingerprint of its SYNs
    synack, ///< an open TCP port, with the fingerprint of its answers
    server,
    client
};
constexpr std::array<std::string_view, 6> kind_names = {"host",   "mac",    "syn",
                                                        "synack", "server", "client"};

/// What a signature says of the host, or empty.
struct Labels {
    static constexpr size_t max_length = 128;
    static constexpr std::array<std::string_view, 5> names = {"service", "product", "version", "os",
                                                              "vendor"};
    std::array<std::string, names.size()> values;
};

struct Asset {
    Kind kind = Kind::host;
    uint8_t ip_version = 4;
    Address address{};
    uint8_t protocol = 0; ///< TCP or UDP, for an open port, a server or a client
    uint16_t port = 0;    ///< for an open port or a server
    std::string evidence; ///< the MAC address, or the fingerprint
    Labels labels;

    auto identity() const {
        return std::tie(ip_version, address, kind, protocol, port, evidence, labels.values);
    }
    bool operator<(const Asset &other) const { return identity() < other.identity(); }
};

} // namespace weir::apps::assets
