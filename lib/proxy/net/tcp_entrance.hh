// Accepts a frontend's clients from listening sockets.
#pragma once

#include "proxy/net/frontend.hh"
#include "proxy/net/listeners.hh"

namespace weir::proxy {

struct TcpSettings {
    /// If it is empty, everybody is allowed.
    Networks allowed;
    /// If it is not empty, only these may connect, and each must send a PROXY header.
    Networks proxies;
    Interception interception = Interception::none;
    std::shared_ptr<const Latest<std::shared_ptr<const TlsServer>>> tls;
    /// The protocols that TLS offers, as an ALPN list.
    std::string alpn;
};

class TcpEntrance final : public Entrance, private Watcher {
  public:
    TcpEntrance(Frontend &frontend, TcpSettings settings)
        : _frontend(frontend), _settings(std::move(settings)) {}

    /// Keeps its own descriptor for the socket. Throws `std::system_error`.
    void add_listener(const File &socket);

  private:
    class ProxyHeaderSession;

    void set_accepting(bool is_accepting) override;
    void shut() override;
    void on_events(uint32_t events) override;
    bool accept_one(const File &listener);
    void admit(File socket, const Endpoint &peer);
    void serve(ClientSocket &connection);

    Frontend &_frontend;
    TcpSettings _settings;
    std::vector<File> _listeners;
    Endpoint _endpoint;
    Time _accepted_at = 0;
    bool _has_started = false;
};

} // namespace weir::proxy
