#include "io/live/interface_link.hh"

#include <net/if_arp.h>

#include "weir/packet.hh"

namespace weir::io::live {

uint16_t link_of(const NetworkInterface &interface) {
    constexpr uint16_t radiotap = 127;
    if (interface.hardware == ARPHRD_ETHER || interface.is_loopback())
        return link_type::ethernet;
    return interface.hardware == ARPHRD_IEEE80211_RADIOTAP ? radiotap : link_type::raw_ip;
}

bool keeps_link_header(const NetworkInterface &interface) {
    return link_of(interface) != link_type::raw_ip || interface.hardware == ARPHRD_NONE;
}

} // namespace weir::io::live
