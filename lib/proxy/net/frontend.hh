// Accepts clients on one thread, and keeps them within the limits on connections and memory.
#pragma once

#include <deque>

#include "proxy/core/client.hh"
#include "proxy/net/listeners.hh"
#include "proxy/net/socket.hh"

namespace weir::proxy {

struct FrontendSettings {
    ClientLimits limits;
    /// On each thread. If it is 0, `Frontend::limit_connections` sets it.
    size_t max_connections = 0;
    /// If it is empty, everybody is allowed.
    Networks allowed;
    /// If it is not empty, only these may connect, and each must send a PROXY header.
    Networks proxies;
    Interception interception = Interception::none;
    std::shared_ptr<const Latest<std::shared_ptr<const TlsServer>>> tls;
    /// The protocols that TLS offers, as an ALPN list.
    std::string alpn;
};

class Frontend final : private Watcher {
  public:
    Frontend(Loop &loop, Lane &lane, FrontendSettings settings);
    ~Frontend();

    /// Keeps its own descriptor for the socket. Throws `std::system_error`.
    void add_listener(const File &socket);
    /// Sets the limit, unless the settings have one.
    void limit_connections(size_t count) {
        _settings.max_connections =
            _settings.max_connections != 0 ? _settings.max_connections : count;
    }
    /// Begins to accept. The pipeline must be complete, with its first node at the front.
    void start();
    /// Stops accepting, and closes each connection once it has no request.
    void drain();
    /// Resets every connection.
    void close();
    /// Any thread may call it.
    size_t connections() const { return _connections.load(std::memory_order_relaxed); }

    /// Closes the connections that hold the most memory, if the process is near its cap.
    static void enforce_memory_cap(std::deque<Frontend> &frontends);

    Pipeline pipeline;

  private:
    class Connection;
    class ProxyHeaderSession;

    void on_events(uint32_t events) override;
    bool accept_one(const File &listener);
    void admit(File socket, const Endpoint &peer);
    void serve(Connection &connection);
    bool make_room();
    void set_accepting(bool is_accepting);

    Loop &_loop;
    FrontendSettings _settings;
    std::vector<File> _listeners;
    Endpoint _endpoint;
    List<Connection> _clients;
    std::atomic<size_t> _connections = 0;
    Timer _resume_timer;
    Time _accepted_at = 0;
    bool _is_accepting = false;
};

} // namespace weir::proxy
