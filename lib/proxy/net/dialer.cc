#include "proxy/net/dialer.hh"

#include <netinet/in.h>
#include <linux/tcp.h>

#include <system_error>

#include "proxy/net/socket.hh"

namespace weir::proxy {
namespace {

constexpr int keepalive_seconds = 60;

[[noreturn]] void throw_errno(const char *what) {
    throw std::system_error(errno, std::generic_category(), what);
}

bool bind_to(const File &socket, const Endpoint &endpoint) {
    sockaddr_storage address;
    const socklen_t size = write_endpoint(endpoint, address);
    return bind(socket.get(), reinterpret_cast<sockaddr *>(&address), size) == 0;
}

/// Tries the ports that Linux's own NFS client uses. If none can be had, the socket stays unbound.
void bind_reserved_port(const File &socket, uint8_t ip_version) {
    Endpoint any;
    any.ip_version = ip_version;
    for (any.port = 1023; any.port >= 665; --any.port)
        if (bind_to(socket, any) || errno != EADDRINUSE)
            return;
}

} // namespace

bool set_option(const File &socket, int level, int name, int value) {
    return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

File open_tcp_socket(int family) {
    File file(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!file)
        throw_errno("cannot open a socket");
    set_option(file, IPPROTO_TCP, TCP_NODELAY);
    set_option(file, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_seconds);
    set_option(file, SOL_SOCKET, SO_KEEPALIVE);
    return file;
}

void make_transparent(const File &socket, int family) {
    if (!(family == AF_INET ? set_option(socket, IPPROTO_IP, IP_TRANSPARENT)
                            : set_option(socket, IPPROTO_IPV6, IPV6_TRANSPARENT)))
        throw_errno("cannot make a socket transparent, which needs CAP_NET_RAW");
}

std::unique_ptr<Channel> Dialer::connect(const Dial &dial) {
    sockaddr_storage address;
    const socklen_t size = write_endpoint(dial.server.endpoint, address);
    File file = open_tcp_socket(address.ss_family);
    if (std::optional<Endpoint> source = dial.source) {
        source->port = 0;
        make_transparent(file, address.ss_family);
        set_option(file, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT);
        if (!bind_to(file, *source))
            throw_errno("cannot connect from a client's address");
    } else if (dial.prefers_reserved_port) {
        bind_reserved_port(file, dial.server.endpoint.ip_version);
    }
    const bool has_begun =
        ::connect(file.get(), reinterpret_cast<sockaddr *>(&address), size) == 0 ||
        errno == EINPROGRESS;
    const int error = errno;

    auto socket = std::make_unique<Socket>(_loop, std::move(file), Socket::Origin::connecting);
    socket->output.append(dial.preamble);
    if (dial.tls)
        socket->start_tls(
            std::make_unique<TlsLayer>(dial.tls->connect(dial.server.host), dial.tls));
    if (!has_begun)
        socket->fail(error);
    return socket;
}

} // namespace weir::proxy
