// Serves one page over HTTP, from a thread of its own.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/socket_address.hh"

struct MHD_Daemon;

namespace weir::output {

/// Clients get the page that was last published, so none of them can hold up its publisher.
class PageServer {
  public:
    static constexpr unsigned max_connections = 64;
    static constexpr unsigned idle_seconds = 10;

    /// Gives a server that is already listening there, as during a hot-swap, or else loads
    /// libmicrohttpd and starts one. Throws `std::runtime_error`.
    static std::shared_ptr<PageServer> at(const SocketAddress &endpoint);

    explicit PageServer(const SocketAddress &endpoint);
    PageServer(const PageServer &) = delete;
    PageServer &operator=(const PageServer &) = delete;
    ~PageServer();

    void publish(std::string text);
    /// Null before the first `publish`.
    std::shared_ptr<const std::string> page() const;
    uint16_t port() const { return _port; }

  private:
    mutable std::mutex _mutex;
    std::shared_ptr<const std::string> _page;
    uint16_t _port = 0;
    MHD_Daemon *_daemon = nullptr;
};

} // namespace weir::output
