#include "proxy/delegation/module_link.hh"

#include <fcntl.h>
#include <poll.h>

#include <chrono>
#include <cstdio>
#include <thread>

namespace weir::proxy::delegation {
namespace {

/// Looking for a module at every connection would slow a busy program down while there is none.
constexpr Time pause_while_absent = 5 * millisecond;
constexpr Time pause_after_refusal = second;

Time monotonic_time() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

} // namespace

ModuleLink::State ModuleLink::state() {
    // A program may close descriptors that it does not know, and then use the number again.
    if (_socket && cookie_of(_socket.get()) != _cookie) {
        _socket.release();
        drop(State::absent, 0);
    }
    if (_state == State::unanswered)
        read_greeting(0);
    if (!_socket && monotonic_time() >= _retry_at)
        open();
    return _state;
}

void ModuleLink::open() {
    _socket = _connect();
    if (!_socket)
        return drop(errno == EACCES ? State::forbidden : State::absent, pause_while_absent);
    if (const uid_t user = peer_of(_socket.get()).uid; user != 0 && user != _trusted_user)
        return drop(State::untrusted, pause_after_refusal);
    _cookie = cookie_of(_socket.get());
    _is_stuck = false;
    _state = State::unanswered;
    read_greeting(_patience);
}

/// The greeting stays in the socket, since a forked process may share it.
void ModuleLink::read_greeting(Time patience) {
    if (!wait_for(_socket, POLLIN, patience))
        return;
    Message greeting;
    if (recv(_socket.get(), &greeting, sizeof greeting, MSG_PEEK) <= 0)
        drop(State::absent, pause_while_absent);
    else if (greeting.version != protocol_version)
        drop(State::mismatched, pause_after_refusal);
    else if (greeting.kind != Kind::welcome)
        drop(State::forbidden, pause_after_refusal);
    else
        _state = State::ready;
}

bool wait_for(const File &socket, short events, Time patience) {
    pollfd wanted{socket.get(), events, 0};
    const Time deadline = monotonic_time() + patience;
    int count = 0;
    do
        count =
            poll(&wanted, 1,
                 static_cast<int>(std::max<Time>(deadline - monotonic_time(), 0) / millisecond));
    while (count < 0 && errno == EINTR);
    return count > 0;
}

void ModuleLink::drop(State state, Time pause) {
    _socket = File();
    _state = state;
    _retry_at = monotonic_time() + pause;
}

bool ModuleLink::send(const Message &message, int first, int second, int third) {
    const Time deadline = monotonic_time() + _patience;
    for (bool has_reconnected = false; state() == State::ready;) {
        if (send_message(_socket.get(), message, first, second, third)) {
            _is_stuck = false;
            return true;
        }
        if (errno == EAGAIN || errno == ETOOMANYREFS) {
            _is_stuck |= monotonic_time() >= deadline;
            if (_is_stuck)
                return false;
            // No event tells when the user's count of descriptors in transit has fallen.
            if (errno == ETOOMANYREFS)
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
            else
                wait_for(_socket, POLLOUT, deadline - monotonic_time());
        } else if ((errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN) &&
                   !std::exchange(has_reconnected, true)) {
            drop(State::absent, 0);
        } else {
            return false;
        }
    }
    return false;
}

File connect_to_path(const char *path) {
    sockaddr_un address{AF_UNIX, {}};
    const auto name = [&](const char *format, auto argument) {
        return std::snprintf(address.sun_path, sizeof address.sun_path, format, argument) <
               static_cast<int>(sizeof address.sun_path);
    };
    if (name("%s", path))
        return connect_to(address);
    const File socket_file(::open(path, O_PATH | O_CLOEXEC));
    return socket_file && name("/proc/self/fd/%d", socket_file.get()) ? connect_to(address)
                                                                      : File();
}

const char *explain(ModuleLink::State state) {
    switch (state) {
    case ModuleLink::State::absent:
        return "no module listens there";
    case ModuleLink::State::forbidden:
        return "this user may not attach; name it in the USER of the module's FromProgram, "
               "which is OWNER= in delegate.click";
    case ModuleLink::State::untrusted:
        return "another user has started the module there, and is not named as trusted";
    case ModuleLink::State::mismatched:
        return "the module there is from another release of Weir";
    case ModuleLink::State::unanswered:
        return "the module there has not answered yet";
    case ModuleLink::State::ready:
        break;
    }
    return "the module is attached";
}

} // namespace weir::proxy::delegation
