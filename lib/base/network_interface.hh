// What the kernel says of a network interface.
#pragma once

#include <cstdint>
#include <array>
#include <optional>
#include <string>

#include "weir/namespaces.hh"

namespace weir::base {

struct NetworkInterface {
    int index;
    uint16_t hardware; ///< an ARPHRD_ number
    bool up;           ///< and with a carrier
    uint32_t mtu;

    /// Nothing if none has this name now.
    static std::optional<NetworkInterface> find(const std::string &name);

    bool is_loopback() const;
};

/// The two interfaces in `eth1:eth2`, as Snort writes a pair. A comma or a blank may part them too.
/// Empty unless both exist, and neither the text nor a part of it names a file.
std::optional<std::array<std::string, 2>> interface_pair(const std::string &text);

} // namespace weir::base
