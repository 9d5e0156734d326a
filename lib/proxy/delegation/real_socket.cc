#include "proxy/delegation/real_socket.hh"

#include <linux/tcp.h>

#include <mutex>
#include <unordered_map>

#include "base/unix_socket.hh"

namespace weir::proxy::delegation {
namespace {

std::mutex real_sockets_mutex;
/// A chain may pass this process twice, and each time brings its own descriptor for the socket.
std::unordered_multimap<uint64_t, RealSocket *> real_sockets;

} // namespace

RealSocket::RealSocket(uint64_t cookie, int descriptor) : _cookie(cookie), _descriptor(descriptor) {
    const std::lock_guard lock(real_sockets_mutex);
    real_sockets.emplace(cookie, this);
}

RealSocket::~RealSocket() {
    const std::lock_guard lock(real_sockets_mutex);
    auto place = real_sockets.equal_range(_cookie).first;
    while (place->second != this)
        ++place;
    real_sockets.erase(place);
}

/// The module may have more rights than the program, so it sets only options that need none.
void RealSocket::set_option(const Message &message) {
    const std::lock_guard lock(real_sockets_mutex);
    const auto place = real_sockets.find(message.cookie);
    if (place == real_sockets.end() ||
        (message.option != TCP_NODELAY && message.option != TCP_CORK))
        return;
    RealSocket &socket = *place->second;
    socket._has_chosen_delay |= message.option == TCP_NODELAY;
    setsockopt(socket._descriptor, IPPROTO_TCP, message.option, &message.value,
               sizeof message.value);
}

void RealSocket::lend(const File &proof, const File &borrower) {
    const uint64_t cookie = cookie_of(proof.get());
    const std::lock_guard lock(real_sockets_mutex);
    const auto place = real_sockets.find(cookie);
    if (place == real_sockets.end())
        return;
    place->second->_was_lent = true;
    send_message(borrower.get(), Message(), place->second->_descriptor);
}

void RealSocket::prefer_no_delay() {
    const std::lock_guard lock(real_sockets_mutex);
    if (const int on = 1; !std::exchange(_has_chosen_delay, true))
        setsockopt(_descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

bool RealSocket::take_reset_wish() {
    linger wish{};
    socklen_t size = sizeof wish;
    if (_was_lent && getsockopt(_descriptor, SOL_SOCKET, SO_LINGER, &wish, &size) == 0 &&
        wish.l_onoff != 0) {
        _wants_reset = wish.l_linger == 0;
        wish = {};
        setsockopt(_descriptor, SOL_SOCKET, SO_LINGER, &wish, sizeof wish);
    }
    return _wants_reset;
}

} // namespace weir::proxy::delegation
