// How `stats` records name application protocols.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "weir/packet.hh"

namespace weir::output {

/// As in Suricata, a protocol that runs over both TCP and UDP is counted for each, as in `dns_udp`.
inline std::string stats_name_of(std::string_view app_proto, uint8_t transport) {
    std::string name(app_proto == "ftp_data" ? "ftp-data" : app_proto);
    std::replace(name.begin(), name.end(), '.', '_'); // a dot would nest it
    for (const std::string_view on_both : {"dns", "krb5", "dcerpc", "nfs", "failed"})
        if (name == on_both)
            return name + (transport == protocol::udp ? "_udp" : "_tcp");
    return name;
}

} // namespace weir::output
