// An address and a port, as users write them.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::base {

struct SocketAddress {
    /// Takes `host:port`, `[v6]:port`, a port on 127.0.0.1, or a host with `usual_port`. A name is
    /// resolved now. Throws `std::runtime_error`.
    SocketAddress(const std::string &text, uint16_t usual_port);
    /// The same, with every address that a name has.
    static std::vector<SocketAddress> all(const std::string &text, uint16_t usual_port);
    /// Like the constructor, but it refuses a name, and so never waits for the DNS.
    static SocketAddress numeric(const std::string &text, uint16_t usual_port);

    const sockaddr *get() const { return reinterpret_cast<const sockaddr *>(&address); }

    sockaddr_storage address{};
    socklen_t size = 0;
    std::string name; ///< with the port
    std::string host; ///< without the port or brackets
    uint16_t port = 0;

  private:
    SocketAddress() = default;
    static std::vector<SocketAddress> resolve(const std::string &text, uint16_t usual_port,
                                              int flags);
};

} // namespace weir::base
