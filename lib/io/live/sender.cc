#include "io/live/sender.hh"

#include <linux/if_packet.h>

#include <stdexcept>

#include "base/network_interface.hh"

namespace weir::io::live {

Sender::Sender(std::string interface, std::function<void(int)> on_drop)
    : _interface(std::move(interface)), _on_drop(std::move(on_drop)) {
    if (!NetworkInterface::find(_interface))
        throw std::runtime_error(_interface + ": no such interface");
    // With protocol 0 it receives nothing.
    _socket = File(socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!_socket || !bind_anew())
        throw std::runtime_error(
            _interface + ": " +
            (errno == EPERM ? "sending needs root or CAP_NET_RAW" : std::strerror(errno)));
    // Room for a burst while the card sends. Without CAP_NET_ADMIN, net.core.wmem_max caps it.
    constexpr int room = 8 << 20;
    if (setsockopt(_socket.get(), SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof room) != 0)
        setsockopt(_socket.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
}

bool Sender::bind_anew() {
    const std::optional<NetworkInterface> found = NetworkInterface::find(_interface);
    if (!found)
        return false;
    sockaddr_ll address{};
    address.sll_family = AF_PACKET;
    address.sll_ifindex = found->index;
    return bind(_socket.get(), reinterpret_cast<sockaddr *>(&address), sizeof address) == 0;
}

void Sender::flush() {
    std::array<mmsghdr, std::tuple_size_v<decltype(_frames)>> messages;
    const unsigned count = std::exchange(_waiting, 0);
    for (unsigned i = 0; i < count; ++i) {
        messages[i] = {};
        messages[i].msg_hdr.msg_iov = &_frames[i];
        messages[i].msg_hdr.msg_iovlen = 1;
    }
    bool looked = false;
    for (unsigned done = 0; done < count;) {
        // sendmmsg stops at a frame that fails, and sets `errno` only if that frame is the first.
        if (const int sent = sendmmsg(_socket.get(), &messages[done], count - done, 0); sent > 0) {
            _sent += sent;
            done += sent;
            continue;
        }
        const int error = errno;
        if (error == ENXIO && !std::exchange(looked, true) && bind_anew())
            continue;
        _on_drop(error);
        ++_drops;
        ++done;
    }
}

} // namespace weir::io::live
