// What the kernel says of a network interface.
#pragma once

#include <cstdint>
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

} // namespace weir::base
