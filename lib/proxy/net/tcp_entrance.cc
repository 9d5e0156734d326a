#include "proxy/net/tcp_entrance.hh"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/epoll.h>

#include <system_error>

#include "proxy/pool/proxy_header.hh"
#include "proxy/stream/framing_stage.hh"

namespace weir::proxy {
namespace {

constexpr int accepts_per_round = 64;
/// `SO_ORIGINAL_DST` and `IP6T_SO_ORIGINAL_DST`, whose headers clash with the C library's.
constexpr int original_destination_option = 80;

/// Where the client wanted to connect before netfilter redirected it.
std::optional<Endpoint> original_destination(const File &socket, uint8_t ip_version) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    if (getsockopt(socket.get(), ip_version == 4 ? IPPROTO_IP : IPPROTO_IPV6,
                   original_destination_option, &address, &size) != 0)
        return std::nullopt;
    return endpoint_of(address);
}

} // namespace

/// Reads the PROXY header, and then gives the connection to its real session.
class TcpEntrance::ProxyHeaderSession final : public Session {
  public:
    ProxyHeaderSession(TcpEntrance &entrance, ClientSocket &connection)
        : _entrance(entrance), _connection(connection),
          _timer(connection.client.lane.scheduler, [this] { refuse(Count::head_timeouts); }) {
        _timer.set_after(connection.client.limits.head_timeout);
    }

    void on_input() override {
        try {
            if (!read_proxy_header(_connection.input, _connection.client))
                return;
        } catch (const std::invalid_argument &) {
            return refuse(Count::malformed);
        }
        _timer.cancel();
        _entrance.serve(_connection);
    }
    void on_input_end() override { _connection.close(false); }
    void on_closed() override {}
    void drain() override {}
    Waiting waiting() const override { return Waiting::client; }
    size_t memory() const override { return 0; }

  private:
    void refuse(Count reason) {
        _connection.client.lane.count(reason);
        _connection.reset();
    }

    TcpEntrance &_entrance;
    ClientSocket &_connection;
    Timer _timer;
};

void TcpEntrance::add_listener(const File &socket) {
    if (!_listeners.emplace_back(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0)))
        throw std::system_error(errno, std::generic_category(), "cannot share a listener");
    _endpoint = local_endpoint(socket);
}

void TcpEntrance::set_accepting(bool is_accepting) {
    Loop &loop = _frontend.loop;
    _has_started = true;
    for (const File &listener : _listeners)
        is_accepting ? loop.watch(listener.get(), EPOLLIN, *this) : loop.unwatch(listener.get());
}

/// The kernel resets the connections that wait at a listener when it is closed.
void TcpEntrance::shut() {
    for (const File &listener : _listeners)
        while (_has_started && accept_one(listener))
            continue;
    _listeners.clear();
}

void TcpEntrance::on_events(uint32_t) {
    // An `accept` that finds nothing costs as much as one that succeeds, and epoll reports the
    // listener again if there is more. So a lone client costs one call, and only a crowd gets a loop.
    const Time now = _frontend.loop.now();
    const bool is_crowd = now - std::exchange(_accepted_at, now) < millisecond;
    for (const File &listener : _listeners)
        for (int left = is_crowd ? accepts_per_round : 1; left > 0 && accept_one(listener);)
            --left;
}

/// Returns whether another client may be waiting.
bool TcpEntrance::accept_one(const File &listener) {
    if (!_frontend.find_room(listener.get()))
        return false;
    sockaddr_storage address;
    socklen_t size = sizeof address;
    File socket(accept4(listener.get(), reinterpret_cast<sockaddr *>(&address), &size,
                        SOCK_NONBLOCK | SOCK_CLOEXEC));
    try {
        if (socket)
            admit(std::move(socket), endpoint_of(address));
        else if (errno == EAGAIN)
            return false;
        else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
            throw std::system_error(errno, std::generic_category(), "cannot accept a client");
        return true;
    } catch (const std::system_error &error) {
        _frontend.pipeline.lane.report(error.what());
        _frontend.make_room();
        _frontend.pause();
        return false;
    }
}

void TcpEntrance::admit(File socket, const Endpoint &peer) {
    _frontend.pipeline.lane.count(Count::connections);
    if (!_settings.proxies.empty() && !_settings.proxies.has(peer))
        return _frontend.pipeline.lane.count(Count::not_allowed);
    const bool is_wildcard = _endpoint.address == Endpoint().address;
    Endpoint local = is_wildcard || _settings.interception != Interception::none
                         ? local_endpoint(socket)
                         : _endpoint;
    if (_settings.interception == Interception::redirect)
        local = original_destination(socket, peer.ip_version).value_or(local);

    auto &connection = *new ClientSocket(_frontend, std::move(socket), Socket::Origin::accepted);
    connection.client.peer = peer;
    connection.client.local = local;
    // A client that asked for the proxy's own address would have it connect to itself for ever.
    connection.client.is_intercepted =
        _settings.interception != Interception::none && !reaches_listener(local, _endpoint);
    if (_settings.proxies.empty())
        serve(connection);
    else
        connection.hand_to(std::make_unique<ProxyHeaderSession>(*this, connection), _frontend.loop);
}

void TcpEntrance::serve(ClientSocket &connection) {
    Client &client = connection.client;
    client.is_tls = _settings.tls != nullptr;
    std::unique_ptr<Session> session =
        open_session(client, connection, _frontend.pipeline.nodes.front());
    if (!_settings.allowed.empty() && !_settings.allowed.has(client.peer)) {
        connection.input.clear();
        connection.hand_to(std::move(session), _frontend.loop);
        return connection.evict(Count::not_allowed);
    }
    connection.serve(std::move(session));
    if (client.is_tls) {
        const std::shared_ptr<const TlsServer> tls = *_settings.tls->get();
        connection.start_tls(std::make_unique<TlsLayer>(tls->accept(_settings.alpn), tls));
    }
}

} // namespace weir::proxy
