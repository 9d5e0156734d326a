// Serves one page over HTTP, from a thread of its own.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/file.hh"
#include "base/socket_address.hh"

struct MHD_Daemon;

namespace weir::output {

/// Clients get the page that was last published, so none of them can hold up its publisher.
class PageServer {
  public:
    static constexpr unsigned max_connections = 64;
    static constexpr unsigned idle_seconds = 10;

    /// Gives a server that is already listening there, as during a hot-swap, or else loads
    /// libmicrohttpd and makes one. It listens on `inherited` if that is open. Throws
    /// `std::runtime_error`.
    static std::shared_ptr<PageServer> at(const SocketAddress &endpoint, File inherited);

    PageServer(const SocketAddress &endpoint, File inherited);
    PageServer(const PageServer &) = delete;
    PageServer &operator=(const PageServer &) = delete;
    ~PageServer();

    /// Until the server accepts, clients wait, or another process that has the socket answers them.
    /// Throws `std::runtime_error`.
    void start_accepting();
    /// The clients that are connected are still answered.
    void stop_accepting();

    void publish(std::string text);
    /// Null before the first `publish`.
    std::shared_ptr<const std::string> page() const;
    uint16_t port() const;
    const File &socket() const { return _socket; }

  private:
    mutable std::mutex _mutex;
    std::shared_ptr<const std::string> _page;
    std::string _name;
    File _socket;
    MHD_Daemon *_daemon = nullptr;
    /// The daemon's copy of the socket, which must stay open until the daemon has stopped.
    File _returned_socket;
};

} // namespace weir::output
