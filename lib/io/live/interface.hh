// What the kernel says of a network interface.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weir::io::live {

struct Interface {
    int index;
    uint16_t hardware; ///< an ARPHRD_ number
    bool up;           ///< and with a carrier
    uint32_t mtu;

    /// Nothing if none has this name now.
    static std::optional<Interface> find(const std::string &name);

    bool is_loopback() const;
    /// The link type of its frames. Those with a header that Weir does not know lose it.
    uint16_t link() const;
    bool keeps_link_header() const;
};

} // namespace weir::io::live
