#include "proxy/net/listeners.hh"

#include <ifaddrs.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <system_error>

#include "base/unix_socket.hh"
#include "proxy/net/dialer.hh"

namespace weir::proxy {
namespace {

/// The kernel lowers it to `net.core.somaxconn`.
constexpr int accept_backlog = 65535;
constexpr int handover_patience_msec = 5000;

/// Each message of a handover is one of these. The handover's own socket comes last, so that the
/// successor needs no right to make it again.
enum class HandoverMessage : uint32_t {
    listener = 0x57454901,
    handover_socket,
    serving,
    metrics_socket
};

[[noreturn]] void fail_with_errno(const std::string &what) {
    throw std::system_error(errno, std::generic_category(), what);
}

bool is_trusted(const File &peer) {
    const uid_t user = peer_of(peer.get()).uid;
    return user == 0 || user == geteuid();
}

/// Whether an interface of this machine has the address, as all of 127.0.0.0/8 is loopback's.
bool is_own_address(const Endpoint &endpoint) {
    ifaddrs *all = nullptr;
    if ((endpoint.ip_version == 4 && endpoint.address[0] == 127) || getifaddrs(&all) != 0)
        return true;
    bool is_own = false;
    for (const ifaddrs *entry = all; entry && !is_own; entry = entry->ifa_next) {
        const sockaddr *address = entry->ifa_addr;
        is_own = address && (address->sa_family == AF_INET || address->sa_family == AF_INET6) &&
                 endpoint_of(*reinterpret_cast<const sockaddr_storage *>(address)).address ==
                     endpoint.address;
    }
    freeifaddrs(all);
    return is_own;
}

} // namespace

bool reaches_listener(const Endpoint &destination, const Endpoint &listener) {
    const bool is_wildcard = listener.address == Endpoint().address;
    return destination.port == listener.port &&
           (is_wildcard
                ? destination.ip_version <= listener.ip_version && is_own_address(destination)
                : destination.address == listener.address);
}

Endpoint local_endpoint(const File &socket) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    getsockname(socket.get(), reinterpret_cast<sockaddr *>(&address), &size);
    return endpoint_of(address);
}

Listeners::Listeners(const SocketAddress &address, Interception interception,
                     const std::string &handover_path)
    : _interception(interception), _endpoint(endpoint_of(address.address)) {
    if (!handover_path.empty())
        take_over(handover_path);
    if (_sockets.empty())
        _sockets.push_back(open(_endpoint, true));
    _endpoint = local_endpoint(_sockets.front());
    if (!handover_path.empty() && !_handover_socket)
        offer_at(handover_path);
}

/// The first socket is bound before it gets SO_REUSEPORT. Otherwise the kernel would let it share the
/// port with another program of the same user, and each would get half of the clients.
File Listeners::open(const Endpoint &endpoint, bool is_first) const {
    sockaddr_storage address;
    const socklen_t size = write_endpoint(endpoint, address);
    File socket = open_tcp_socket(address.ss_family);
    set_option(socket, SOL_SOCKET, SO_REUSEADDR);
    set_option(socket, SOL_SOCKET, SO_REUSEPORT, !is_first);
    if (_interception == Interception::tproxy)
        make_transparent(socket, address.ss_family);
    if (bind(socket.get(), reinterpret_cast<sockaddr *>(&address), size) != 0 ||
        !set_option(socket, SOL_SOCKET, SO_REUSEPORT) ||
        (is_first && listen(socket.get(), accept_backlog) != 0))
        fail_with_errno("cannot listen on " + endpoint_text(endpoint));
    return socket;
}

void Listeners::grow_to(size_t count) {
    while (_sockets.size() < count)
        _sockets.push_back(open(_endpoint, false));
}

void Listeners::listen_on_all() const {
    for (const File &socket : _sockets)
        if (listen(socket.get(), accept_backlog) != 0)
            fail_with_errno("cannot listen on " + endpoint_text(_endpoint));
}

void Listeners::take_over(const std::string &path) {
    File predecessor = connect_to(socket_address(path));
    if (!predecessor && errno != ENOENT && errno != ECONNREFUSED)
        fail_with_errno(path);
    if (!predecessor)
        return;
    if (!is_trusted(predecessor))
        throw std::runtime_error(path + ": another user listens there");
    while (!_handover_socket) {
        pollfd readable{predecessor.get(), POLLIN, 0};
        poll(&readable, 1, handover_patience_msec);
        Received received = receive_message(predecessor.get());
        const auto message = received.as<HandoverMessage>();
        if (received.files[0] && message == HandoverMessage::listener)
            _sockets.push_back(std::move(received.files[0]));
        else if (received.files[0] && message == HandoverMessage::metrics_socket)
            _inherited_metrics_sockets.push_back(std::move(received.files[0]));
        else if (received.files[0] && message == HandoverMessage::handover_socket &&
                 !_sockets.empty())
            _handover_socket = std::move(received.files[0]);
        else
            throw std::runtime_error(path + ": the program there did not hand over its listeners");
    }
    const Endpoint theirs = local_endpoint(_sockets.front());
    if (theirs.address != _endpoint.address ||
        (_endpoint.port != 0 && theirs.port != _endpoint.port))
        throw std::runtime_error(path + ": the proxy there listens on " + endpoint_text(theirs) +
                                 "; give this one the same address, or another HANDOVER");
    _predecessor = std::move(predecessor);
}

void Listeners::offer_at(const std::string &path) {
    // Nobody answers at this socket, so it was left by a process that has ended.
    if (struct stat status{}; lstat(path.c_str(), &status) == 0) {
        if (!S_ISSOCK(status.st_mode))
            throw std::runtime_error(path + " is not a socket; give HANDOVER another name");
        unlink(path.c_str());
    }
    const sockaddr_un address = socket_address(path);
    _handover_socket = open_socket();
    const int socket = _handover_socket.get();
    if (fchmod(socket, 0600) != 0 ||
        bind(socket, reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0 ||
        listen(socket, 4) != 0)
        fail_with_errno("cannot make the socket " + path);
}

void Listeners::offer_metrics_socket(std::weak_ptr<const File> socket) {
    // After a hot-swap, the same socket is offered again, or the old one is gone.
    auto &offered = _offered_metrics_sockets;
    const auto is_outdated = [&](const std::weak_ptr<const File> &other) {
        return other.expired() || other.lock() == socket.lock();
    };
    offered.erase(std::remove_if(offered.begin(), offered.end(), is_outdated), offered.end());
    offered.push_back(std::move(socket));
}

File Listeners::take_metrics_socket(const SocketAddress &address) {
    const std::string wanted = endpoint_text(endpoint_of(address.address));
    for (File &socket : _inherited_metrics_sockets)
        if (socket && endpoint_text(local_endpoint(socket)) == wanted)
            return std::move(socket);
    return {};
}

void Listeners::relieve_predecessor() {
    _inherited_metrics_sockets.clear();
    if (const File predecessor = std::move(_predecessor))
        send_message(predecessor.get(), HandoverMessage::serving);
}

bool Listeners::send_sockets(const File &successor) const {
    for (const File &socket : _sockets)
        if (!send_message(successor.get(), HandoverMessage::listener, socket.get()))
            return false;
    for (const std::weak_ptr<const File> &offered : _offered_metrics_sockets)
        if (const std::shared_ptr<const File> socket = offered.lock();
            socket &&
            !send_message(successor.get(), HandoverMessage::metrics_socket, socket->get()))
            return false;
    return send_message(successor.get(), HandoverMessage::handover_socket, _handover_socket.get());
}

bool Listeners::poll_successor() {
    if (!_handover_socket || _predecessor)
        return false;
    if (!_successor) {
        File peer = accept_from(_handover_socket.get());
        if (peer && is_trusted(peer) && send_sockets(peer))
            _successor = std::move(peer);
        return false;
    }
    // A successor that fails to start only closes its socket, and this process carries on.
    const Received received = receive_message(_successor.get());
    if (received.status != Received::nothing)
        _successor = File();
    return received.status == Received::message &&
           received.as<HandoverMessage>() == HandoverMessage::serving;
}

} // namespace weir::proxy
