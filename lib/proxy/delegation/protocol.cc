#include "proxy/delegation/protocol.hh"

#include <cstring>

namespace weir::proxy::delegation {
namespace {

Addresses::End end_of(const sockaddr_storage &address) {
    Addresses::End end{};
    if (address.ss_family == AF_INET) {
        const auto &v4 = reinterpret_cast<const sockaddr_in &>(address);
        std::memcpy(end.address.data(), &v4.sin_addr, sizeof v4.sin_addr);
        end.port = v4.sin_port;
    } else {
        const auto &v6 = reinterpret_cast<const sockaddr_in6 &>(address);
        std::memcpy(end.address.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
        end.port = v6.sin6_port;
    }
    return end;
}

} // namespace

Addresses Addresses::of(const sockaddr_storage &peer, const sockaddr_storage &local) {
    const uint32_t scope =
        peer.ss_family == AF_INET6 ? reinterpret_cast<const sockaddr_in6 &>(peer).sin6_scope_id : 0;
    return {end_of(peer), end_of(local), scope, static_cast<uint8_t>(peer.ss_family)};
}

socklen_t Addresses::write(const End &end, sockaddr_storage &address) const {
    address = {};
    if (family == AF_INET) {
        auto &v4 = reinterpret_cast<sockaddr_in &>(address);
        v4.sin_family = AF_INET;
        v4.sin_port = end.port;
        std::memcpy(&v4.sin_addr, end.address.data(), sizeof v4.sin_addr);
        return sizeof v4;
    }
    auto &v6 = reinterpret_cast<sockaddr_in6 &>(address);
    v6.sin6_family = AF_INET6;
    v6.sin6_port = end.port;
    std::memcpy(&v6.sin6_addr, end.address.data(), sizeof v6.sin6_addr);
    v6.sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(&v6.sin6_addr) ? peer_scope : 0;
    return sizeof v6;
}

uint64_t cookie_of(int socket) {
    uint64_t cookie = 0;
    socklen_t size = sizeof cookie;
    return getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &size) == 0 ? cookie : 0;
}

} // namespace weir::proxy::delegation
