// The functions of the C library that the preloaded library replaces.
#include <dlfcn.h>
#include <netinet/tcp.h>

#include <cstring>

#include "module.hh"
#include "pair_name.hh"

/// The function that this library's own hides.
#define NEXT(name)                                                                                 \
    ([] {                                                                                          \
        static const auto next = reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name));     \
        return next;                                                                               \
    }())

namespace weir::delegate {
namespace {

/// Empty unless the descriptor is the program's end of a pair.
std::optional<PairName> name_of(int socket) {
    const int error = errno;
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    NEXT(getsockname)(socket, reinterpret_cast<sockaddr *>(&address), &size);
    errno = error;
    return PairName::in(address, size);
}

/// As the kernel does, it gives as much as fits, and tells the whole size.
int copy_out(const void *value, socklen_t size, void *to, socklen_t *room) {
    if (!room || (!to && *room != 0)) {
        errno = EFAULT;
        return -1;
    }
    if (to)
        std::memcpy(to, value, std::min(size, *room));
    *room = size;
    return 0;
}

int give_address(const PairName &name, bool is_peer, sockaddr *to, socklen_t *room) {
    sockaddr_storage address;
    const socklen_t size =
        name.addresses.write(is_peer ? name.addresses.peer : name.addresses.local, address);
    return copy_out(&address, size, to, room);
}

/// Whether the option is about the program's own reads and writes, which go to the pair.
bool belongs_to_pair(int level, int option) {
    return level == SOL_SOCKET &&
           (option == SO_RCVTIMEO || option == SO_SNDTIMEO || option == SO_RCVLOWAT ||
            option == SO_PEEK_OFF || option == SO_ERROR || option == SO_TYPE ||
            option == SO_ACCEPTCONN || option == SO_COOKIE || option == SO_ZEROCOPY ||
            option == SO_LINGER);
}

/// Once the client's socket is closed, a new one stands in for it. So a call that would have worked
/// on a connection that its client has left still does.
File real_socket(int pair, const PairName &name) {
    File real = borrow(pair);
    return real ? std::move(real)
                : File(socket(name.addresses.family, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

/// Only the wish for a reset reaches the real socket. A time to linger would block the module.
void pass_linger_on(int pair, const linger &old_wish, const linger &wish) {
    const auto resets = [](const linger &one) { return one.l_onoff != 0 && one.l_linger == 0; };
    const linger passed{resets(wish), 0};
    if (resets(wish) != resets(old_wish))
        NEXT(setsockopt)(borrow(pair).get(), SOL_SOCKET, SO_LINGER, &passed, sizeof passed);
}

int set_option(int pair, const PairName &name, int level, int option, const void *value,
               socklen_t size) {
    if (level == IPPROTO_TCP && (option == TCP_NODELAY || option == TCP_CORK) && value &&
        size >= sizeof(int)) {
        set_option_later(name.cookie, option, *static_cast<const int *>(value));
        return 0;
    }
    // The kernel would begin to encrypt while the module still held earlier bytes. TLS libraries take
    // this error for a kernel without that feature, and do the work themselves.
    if (level == IPPROTO_TCP && option == TCP_ULP) {
        errno = ENOENT;
        return -1;
    }
    if (level == SOL_SOCKET && option == SO_LINGER && value && size >= sizeof(linger)) {
        linger old_wish{};
        socklen_t old_size = sizeof old_wish;
        NEXT(getsockopt)(pair, level, option, &old_wish, &old_size);
        pass_linger_on(pair, old_wish, *static_cast<const linger *>(value));
    }
    if (belongs_to_pair(level, option))
        return NEXT(setsockopt)(pair, level, option, value, size);
    return NEXT(setsockopt)(real_socket(pair, name).get(), level, option, value, size);
}

int get_option(int pair, const PairName &name, int level, int option, void *value,
               socklen_t *size) {
    // Runtimes ask these two of every socket, so they are answered without the module.
    if (level == SOL_SOCKET && (option == SO_DOMAIN || option == SO_PROTOCOL)) {
        const int answer = option == SO_DOMAIN ? int{name.addresses.family} : int{IPPROTO_TCP};
        return copy_out(&answer, sizeof answer, value, size);
    }
    return NEXT(getsockopt)(real_socket(pair, name).get(), level, option, value, size);
}

} // namespace
} // namespace weir::delegate

using namespace weir::delegate;

// The C library's headers give these parameters reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int accept4(int listener, sockaddr *address, socklen_t *size, int flags) {
    sockaddr_storage peer{};
    socklen_t peer_size = sizeof peer;
    const int socket =
        NEXT(accept4)(listener, reinterpret_cast<sockaddr *>(&peer), &peer_size, flags);
    if (socket < 0)
        return socket;
    const int error = errno;
    if (address)
        copy_out(&peer, peer_size, address, size);
    const int given = hand_over(socket, flags, peer);
    errno = error;
    return given;
}

int accept(int listener, sockaddr *address, socklen_t *size) {
    return accept4(listener, address, size, 0);
}

int getsockname(int socket, sockaddr *address, socklen_t *size) noexcept {
    sockaddr_storage own{};
    socklen_t own_size = sizeof own;
    if (NEXT(getsockname)(socket, reinterpret_cast<sockaddr *>(&own), &own_size) != 0)
        return -1;
    const std::optional<PairName> name = PairName::in(own, own_size);
    return name ? give_address(*name, false, address, size)
                : copy_out(&own, own_size, address, size);
}

int getpeername(int socket, sockaddr *address, socklen_t *size) noexcept {
    const std::optional<PairName> name = name_of(socket);
    return name ? give_address(*name, true, address, size)
                : NEXT(getpeername)(socket, address, size);
}

int setsockopt(int socket, int level, int option, const void *value, socklen_t size) noexcept {
    const std::optional<PairName> name = name_of(socket);
    return name ? set_option(socket, *name, level, option, value, size)
                : NEXT(setsockopt)(socket, level, option, value, size);
}

int getsockopt(int socket, int level, int option, void *value, socklen_t *size) noexcept {
    const std::optional<PairName> name =
        belongs_to_pair(level, option) ? std::nullopt : name_of(socket);
    return name ? get_option(socket, *name, level, option, value, size)
                : NEXT(getsockopt)(socket, level, option, value, size);
}

} // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
