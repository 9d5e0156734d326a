#include "base/network_interface.hh"

#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.hh"

namespace weir::base {

std::optional<NetworkInterface> NetworkInterface::find(const std::string &name) {
    ifreq request{};
    if (name.size() >= sizeof request.ifr_name)
        return std::nullopt;
    name.copy(request.ifr_name, name.size());
    const File any(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    NetworkInterface found{};
    if (ioctl(any.get(), SIOCGIFINDEX, &request) != 0)
        return std::nullopt;
    found.index = request.ifr_ifindex;
    if (ioctl(any.get(), SIOCGIFHWADDR, &request) != 0)
        return std::nullopt;
    found.hardware = request.ifr_hwaddr.sa_family;
    if (ioctl(any.get(), SIOCGIFMTU, &request) != 0)
        return std::nullopt;
    found.mtu = request.ifr_mtu;
    found.up = ioctl(any.get(), SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_RUNNING);
    return found;
}

bool NetworkInterface::is_loopback() const {
    return hardware == ARPHRD_LOOPBACK;
}

std::optional<std::array<std::string, 2>> interface_pair(const std::string &text) {
    const size_t end = text.find_first_of(":, ");
    const size_t begin = text.find_first_not_of(":, ", end);
    if (begin == std::string::npos || access(text.c_str(), F_OK) == 0)
        return std::nullopt;
    std::array<std::string, 2> pair{text.substr(0, end), text.substr(begin)};
    for (const std::string &name : pair)
        if (!NetworkInterface::find(name) || name.find(':') != std::string::npos ||
            access(name.c_str(), F_OK) == 0)
            return std::nullopt;
    return pair;
}

} // namespace weir::base
