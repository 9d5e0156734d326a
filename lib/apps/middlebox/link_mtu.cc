#include "apps/middlebox/link_mtu.hh"

#include <algorithm>
#include <optional>

#include "base/network_interface.hh"

namespace weir::apps::middlebox {

bool LinkMtu::follow(const std::string &interface) {
    _interface = interface;
    refresh();
    return NetworkInterface::find(interface).has_value();
}

void LinkMtu::refresh() {
    if (_interface.empty())
        return;
    if (const std::optional<NetworkInterface> found = NetworkInterface::find(_interface))
        set(std::max(found->mtu, least));
}

// Linux lets a packet socket exceed the MTU by one 802.1Q tag. Any other tag takes from the room.
size_t LinkMtu::room_in(Bytes frame, const Link &link) const {
    constexpr uint16_t dot1q = 0x8100;
    constexpr size_t tag_size = 4;
    const size_t spare = frame.be16(ethernet_size - 2) == dot1q ? tag_size : 0;
    return ethernet_size + mtu() + spare - link.size;
}

bool LinkMtu::fits_with_tag(Bytes frame) const {
    const Link link = read_link(frame);
    return link.size != 0 && frame.size <= link.size + room_in(frame, link);
}

} // namespace weir::apps::middlebox
