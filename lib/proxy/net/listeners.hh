// The listening sockets of one address, and their handover to a process that takes this one's place.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/socket_address.hh"
#include "proxy/core/endpoint.hh"
#include "proxy/net/loop.hh"

namespace weir::proxy {

enum class Interception : uint8_t { none, tproxy, redirect };

class Listeners {
  public:
    /// Takes the sockets of the process that listens at `handover_path`, if there is one, or opens
    /// the first. Throws `std::runtime_error`.
    Listeners(const SocketAddress &address, Interception interception,
              const std::string &handover_path);

    /// Opens further sockets until there are so many, among which the kernel shares the connections.
    void grow_to(size_t count);
    /// Until this call the further sockets get no connections, so a process that fails to start
    /// takes none from its predecessor. Throws `std::system_error`.
    void listen_on_all() const;
    const std::vector<File> &sockets() const { return _sockets; }
    const Endpoint &endpoint() const { return _endpoint; }

    /// Offers a successor the socket on which the metrics are served, for as long as it exists.
    void offer_metrics_socket(std::weak_ptr<const File> socket);
    /// The predecessor's socket for metrics at this address. It is empty if there was none.
    File take_metrics_socket(const SocketAddress &address);

    bool has_predecessor() const { return static_cast<bool>(_predecessor); }
    /// Tells the predecessor that this process is serving, so that it drains, and closes those of its
    /// sockets for metrics that nothing has taken.
    void relieve_predecessor();
    /// Offers the sockets to a successor. Call it from a timer. Returns true once one is serving.
    bool poll_successor();

  private:
    File open(const Endpoint &endpoint, bool is_first) const;
    void take_over(const std::string &path);
    void offer_at(const std::string &path);
    bool send_sockets(const File &successor) const;

    Interception _interception;
    Endpoint _endpoint;
    std::vector<File> _sockets;
    std::vector<std::weak_ptr<const File>> _offered_metrics_sockets;
    std::vector<File> _inherited_metrics_sockets;
    File _handover_socket;
    File _predecessor;
    File _successor;
};

/// Whether a connection from this machine to `destination` would arrive at the listener.
bool reaches_listener(const Endpoint &destination, const Endpoint &listener);
/// The address to which a socket is bound.
Endpoint local_endpoint(const File &socket);

} // namespace weir::proxy
