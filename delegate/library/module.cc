#include "module.hh"

#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/time.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "../settings.hh"
#include "pair_name.hh"
#include "proxy/delegation/module_link.hh"

namespace weir::delegate {
namespace {

using namespace proxy::delegation;

/// The longest that a module which hangs can hold up one call of the program.
constexpr Time patience = second;

/// They are never destroyed, since other threads may still be accepting while the process exits.
const Settings *settings;
ModuleLink *module;
std::mutex module_mutex;
int unanswered = -1;
uint64_t unanswered_cookie;

/// Holds the lock. A thread that was cancelled in between would leave half a handover behind.
class Guard {
  public:
    Guard() {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &_cancel_state);
        module_mutex.lock();
    }
    Guard(const Guard &) = delete;
    Guard &operator=(const Guard &) = delete;
    ~Guard() {
        module_mutex.unlock();
        pthread_setcancelstate(_cancel_state, nullptr);
    }

  private:
    int _cancel_state = 0;
};

/// Has `send` pass on a new socket, and returns the one on which the answer comes back.
template <typename Send>
File ask(Send send) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return {};
    File ours(ends[0]);
    return send(File(ends[1]).get()) ? std::move(ours) : File();
}

Received answer_on(const File &socket) {
    return socket && wait_for(socket, POLLIN, patience) ? receive_message(socket.get())
                                                        : Received();
}

/// A module that has left one question unanswered is not asked again until it answers that one.
bool is_module_stuck() {
    if (unanswered >= 0 && cookie_of(unanswered) == unanswered_cookie) {
        File socket(unanswered);
        if (!wait_for(socket, POLLIN, 0))
            return socket.release() >= 0;
    }
    unanswered = -1;
    return false;
}

File connect_to_module() {
    if (settings->broker < 0 || cookie_of(settings->broker) != settings->broker_cookie)
        return connect_to_path(settings->path.c_str());
    Received answer =
        answer_on(ask([](int socket) { return send_message(settings->broker, 0, socket); }));
    errno = answer.as<int>();
    return std::move(answer.files[0]);
}

/// It runs before `main`, since some servers clear their environment.
[[gnu::constructor]] void read_settings() {
    std::optional<Settings> found = Settings::parse(secure_getenv(Settings::variable));
    if (!found)
        return;
    settings = new Settings(std::move(*found));
    module = new ModuleLink(connect_to_module, settings->trusted_user, patience);
    // A child must inherit neither the lock nor the descriptors of a handover that is under way.
    const auto unlock = [] { module_mutex.unlock(); };
    pthread_atfork([] { module_mutex.lock(); }, unlock, unlock);
}

bool is_wanted(const Addresses &addresses) {
    const std::vector<in_port_t> &ports = settings->ports;
    return ports.empty() ||
           std::count(ports.begin(), ports.end(), ntohs(addresses.local.port)) != 0;
}

/// An accepted socket inherits these from its listener.
void copy_timeouts(int from, int to) {
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
        timeval span{};
        socklen_t size = sizeof span;
        if (getsockopt(from, SOL_SOCKET, option, &span, &size) == 0 && timerisset(&span))
            setsockopt(to, SOL_SOCKET, option, &span, size);
    }
}

void set_blocking(int socket, bool is_blocking) {
    int is_nonblocking = !is_blocking;
    ioctl(socket, FIONBIO, &is_nonblocking);
}

} // namespace

int hand_over(int socket, int flags, const sockaddr_storage &peer) {
    sockaddr_storage local{};
    socklen_t size = sizeof local;
    if (!module || (peer.ss_family != AF_INET && peer.ss_family != AF_INET6) ||
        getsockname(socket, reinterpret_cast<sockaddr *>(&local), &size) != 0)
        return socket;
    Message message;
    message.kind = Kind::handover;
    message.addresses = Addresses::of(peer, local);

    const Guard guard;
    int ends[2];
    if (!is_wanted(message.addresses) || is_module_stuck() || !module->may_be_ready() ||
        socketpair(AF_UNIX, SOCK_STREAM | flags, 0, ends) != 0)
        return socket;
    File ours(ends[0]);
    const File theirs(ends[1]);
    message.cookie = cookie_of(ours.get());
    sockaddr_un name{};
    size = PairName{message.cookie, message.addresses}.write(name);
    if (bind(ours.get(), reinterpret_cast<const sockaddr *>(&name), size) != 0)
        return socket;

    const bool is_blocking = (flags & SOCK_NONBLOCK) == 0;
    if (is_blocking) {
        copy_timeouts(socket, ours.get());
        set_blocking(socket, false);
        set_blocking(theirs.get(), false);
    }
    if (module->send(message, socket, theirs.get())) {
        close(socket);
        return ours.release();
    }
    if (is_blocking)
        set_blocking(socket, true);
    return socket;
}

void set_option_later(uint64_t cookie, int option, int value) {
    const Guard guard;
    if (module)
        module->send({protocol_version, Kind::set_option, cookie, option, value});
}

File borrow(int pair) {
    File question = ask([&](int socket) {
        const Guard guard;
        return module && !is_module_stuck() &&
               module->send({protocol_version, Kind::borrow}, pair, socket);
    });
    Received answer = answer_on(question);
    if (const Guard guard; question && answer.status == Received::nothing && !is_module_stuck()) {
        unanswered_cookie = cookie_of(question.get());
        unanswered = question.release();
    }
    return std::move(answer.files[0]);
}

} // namespace weir::delegate
