// How a pool reaches a server, without knowing of sockets.
#pragma once

#include "proxy/core/channel.hh"
#include "proxy/pool/server.hh"

namespace weir::proxy {

class Client;
class TlsClient;

struct Dial {
    const Server &server;
    /// It is used if the server uses TLS.
    std::shared_ptr<const TlsClient> tls{};
    /// Bytes that go first, outside TLS.
    std::string preamble{};
    /// A client's address, to connect from.
    std::optional<Endpoint> source{};
    /// Connect from a port below 1024, if the process may.
    bool prefers_reserved_port = false;
    /// The client whose request needs the connection.
    Client *client = nullptr;
};

class Network {
  public:
    /// The channel takes output at once. It calls `on_connected`, or `on_closed` if that fails.
    /// Throws `std::system_error` if this machine lacks something, such as a descriptor.
    virtual std::unique_ptr<Channel> connect(const Dial &dial) = 0;

  protected:
    ~Network() = default;
};

} // namespace weir::proxy
