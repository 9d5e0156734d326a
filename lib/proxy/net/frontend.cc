#include "proxy/net/frontend.hh"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>

#include <system_error>

#include "proxy/pool/proxy_header.hh"
#include "proxy/stream/framing_stage.hh"

namespace weir::proxy {
namespace {

/// What a connection takes beside its buffers.
constexpr int64_t connection_size = 1 << 10;
constexpr int accepts_per_round = 64;
/// A connection that was active more recently is not closed to make room for another.
constexpr Time min_quiet_time = 250 * millisecond;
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

bool has_client_waiting(const File &listener) {
    pollfd readable{listener.get(), POLLIN, 0};
    return poll(&readable, 1, 0) > 0;
}

} // namespace

class Frontend::Connection final : public Socket {
  public:
    Connection(Frontend &frontend, File file)
        : Socket(frontend._loop, std::move(file), Origin::accepted),
          client(frontend.pipeline.lane, frontend.pipeline.limits), _frontend(frontend) {
        client.channel = this;
        frontend._clients.push_back(_hook);
        ++frontend._connections;
        memory::add(connection_size);
    }
    ~Connection() override {
        session.reset();
        memory::add(-connection_size);
    }

    Session::Waiting waiting() const {
        return is_closing() && backlog() == 0 ? Session::Waiting::next_request
               : backlog() != 0               ? Session::Waiting::client
                                              : session->waiting();
    }
    size_t total_memory() const { return connection_size + memory() + session->memory(); }
    /// Its place is free at once, although the socket closes only at the end of the round.
    void evict(Count reason) {
        client.lane.count(reason);
        leave();
        reset();
    }

    Client client;

  private:
    Time stall_timeout() const override {
        return session->is_tunnel() ? client.limits.tunnel_timeout : client.limits.stall_timeout;
    }
    void on_stall() override { client.lane.count(Count::stall_timeouts); }
    void on_gone() override {
        if (has_failed_handshake())
            client.lane.count(Count::failed_handshakes);
        leave();
        client.lane.scheduler.retire(this);
    }
    void leave() {
        _frontend._connections -= _hook.is_linked();
        _hook.unlink();
    }

    Frontend &_frontend;
    ListHook<Connection> _hook{this};
};

/// Reads the PROXY header, and then gives the connection to its real session.
class Frontend::ProxyHeaderSession final : public Session {
  public:
    ProxyHeaderSession(Frontend &frontend, Connection &connection)
        : _frontend(frontend), _connection(connection),
          _timer(frontend._loop, [this] { refuse(Count::head_timeouts); }) {
        _timer.set_after(frontend.pipeline.limits.head_timeout);
    }

    void on_input() override {
        try {
            if (!read_proxy_header(_connection.input, _connection.client))
                return;
        } catch (const std::invalid_argument &) {
            return refuse(Count::malformed);
        }
        _timer.cancel();
        _frontend.serve(_connection);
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

    Frontend &_frontend;
    Connection &_connection;
    Timer _timer;
};

Frontend::Frontend(Loop &loop, Lane &lane, FrontendSettings settings)
    : pipeline{lane, settings.limits}, _loop(loop), _settings(std::move(settings)),
      _resume_timer(loop, [this] { set_accepting(true); }) {}

Frontend::~Frontend() {
    set_accepting(false);
}

void Frontend::add_listener(const File &socket) {
    if (!_listeners.emplace_back(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0)))
        throw std::system_error(errno, std::generic_category(), "cannot share a listener");
    _endpoint = local_endpoint(socket);
}

void Frontend::start() {
    set_accepting(true);
}

void Frontend::set_accepting(bool is_accepting) {
    if (std::exchange(_is_accepting, is_accepting) == is_accepting)
        return;
    for (const File &listener : _listeners)
        is_accepting ? _loop.watch(listener.get(), EPOLLIN, *this) : _loop.unwatch(listener.get());
}

void Frontend::on_events(uint32_t) {
    // An `accept` that finds nothing costs as much as one that succeeds, and epoll reports the
    // listener again if there is more. So a lone client costs one call, and only a crowd gets a loop.
    const bool is_crowd = _loop.now() - std::exchange(_accepted_at, _loop.now()) < millisecond;
    for (const File &listener : _listeners)
        for (int left = is_crowd ? accepts_per_round : 1; left > 0 && accept_one(listener);)
            --left;
}

/// Returns whether another client may be waiting.
bool Frontend::accept_one(const File &listener) {
    const auto pause = [this] {
        set_accepting(false);
        _resume_timer.set_after(10 * millisecond);
        return false;
    };
    if (memory::used() > memory::cap() || (connections() >= _settings.max_connections &&
                                           !(has_client_waiting(listener) && make_room())))
        return pause();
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
        pipeline.lane.report(error.what());
        make_room();
        return pause();
    }
}

void Frontend::admit(File socket, const Endpoint &peer) {
    pipeline.lane.count(Count::connections);
    if (!_settings.proxies.empty() && !_settings.proxies.has(peer))
        return pipeline.lane.count(Count::not_allowed);
    const bool is_wildcard = _endpoint.address == Endpoint().address;
    Endpoint local = is_wildcard || _settings.interception != Interception::none
                         ? local_endpoint(socket)
                         : _endpoint;
    if (_settings.interception == Interception::redirect)
        local = original_destination(socket, peer.ip_version).value_or(local);

    auto &connection = *new Connection(*this, std::move(socket));
    connection.client.peer = peer;
    connection.client.local = local;
    // A client that asked for the proxy's own address would have it connect to itself for ever.
    connection.client.is_intercepted =
        _settings.interception != Interception::none && !reaches_listener(local, _endpoint);
    if (_settings.proxies.empty())
        serve(connection);
    else
        connection.hand_to(std::make_unique<ProxyHeaderSession>(*this, connection), _loop);
}

void Frontend::serve(Connection &connection) {
    Client &client = connection.client;
    client.is_tls = _settings.tls != nullptr;
    const bool is_allowed = _settings.allowed.empty() || _settings.allowed.has(client.peer);
    // The session must not see bytes that are still encrypted.
    Slices early = std::move(connection.input);
    connection.hand_to(open_session(client, connection, pipeline.nodes.front()), _loop);
    if (!is_allowed)
        return connection.evict(Count::not_allowed);
    connection.input = std::move(early);
    connection.session->start();
    if (client.is_tls) {
        const std::shared_ptr<const TlsServer> tls = *_settings.tls->get();
        connection.start_tls(std::make_unique<TlsLayer>(tls->accept(_settings.alpn), tls));
    } else if (!connection.input.empty()) {
        connection.session->on_input();
    }
    if (client.is_draining)
        connection.session->drain();
}

/// Closes some connections that wait for their clients: idle ones first, and the quietest first.
/// One whose reply arrived in this round looks quiet until it is written, and is spared.
bool Frontend::make_room() {
    std::vector<std::tuple<Session::Waiting, Time, Connection *>> candidates;
    for (Connection *connection : _clients.members())
        if (const Session::Waiting waiting = connection->waiting();
            waiting != Session::Waiting::server && !connection->will_flush() &&
            _loop.now() - connection->active_at >= min_quiet_time)
            candidates.emplace_back(waiting, connection->active_at, connection);
    // Closing several at once spares the next clients this search.
    const size_t count = std::min(candidates.size(), 1 + connections() / 64);
    std::partial_sort(candidates.begin(), candidates.begin() + count, candidates.end());
    for (size_t at = 0; at < count; ++at)
        std::get<Connection *>(candidates[at])->evict(Count::closed_for_connections);
    return count != 0;
}

void Frontend::enforce_memory_cap(std::deque<Frontend> &frontends) {
    const uint64_t used = memory::used();
    if (used <= memory::cap() / 8 * 7)
        return;
    struct Candidate {
        Connection *connection;
        size_t memory;
    };
    std::vector<Candidate> candidates;
    uint64_t own = 0;
    for (Frontend &frontend : frontends)
        for (Connection *connection : frontend._clients.members())
            own +=
                candidates.emplace_back(Candidate{connection, connection->total_memory()}).memory;
    if (candidates.empty())
        return;

    // Each thread frees its share of what lies above three quarters of the cap. It spares the
    // connections that hold less than the average, and takes the others as `make_room` does.
    const size_t average = own / candidates.size();
    const auto rank = [&](const Candidate &candidate) {
        return std::tuple(candidate.memory < average, candidate.connection->waiting(),
                          candidate.connection->active_at);
    };
    std::sort(candidates.begin(), candidates.end(),
              [&](const Candidate &a, const Candidate &b) { return rank(a) < rank(b); });
    auto excess =
        static_cast<int64_t>(static_cast<__uint128_t>(used - memory::cap() / 4 * 3) * own / used);
    for (const Candidate &candidate : candidates) {
        if (excess < static_cast<int64_t>(candidate.memory / 2))
            break;
        excess -= candidate.memory;
        candidate.connection->evict(Count::closed_for_memory);
    }
}

void Frontend::drain() {
    // The kernel resets the connections that wait at a listener when it is closed.
    if (_is_accepting)
        for (const File &listener : _listeners)
            while (accept_one(listener))
                continue;
    set_accepting(false);
    _resume_timer.cancel();
    _listeners.clear();
    for (Connection *connection : _clients.members()) {
        connection->client.is_draining = true;
        connection->session->drain();
    }
}

void Frontend::close() {
    set_accepting(false);
    _resume_timer.cancel();
    for (Connection *connection : _clients.members())
        connection->reset();
}

} // namespace weir::proxy
