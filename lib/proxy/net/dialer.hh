// Opens TCP connections to servers.
#pragma once

#include "proxy/net/loop.hh"
#include "proxy/pool/network.hh"

namespace weir::proxy {

class Dialer final : public Network {
  public:
    explicit Dialer(Loop &loop) : _loop(loop) {}

    std::unique_ptr<Channel> connect(const Dial &dial) override;

  private:
    Loop &_loop;
};

/// A TCP socket with the options that all of the proxy's have. Throws `std::system_error`.
File open_tcp_socket(int family);
/// Returns whether it succeeded.
bool set_option(const File &socket, int level, int name, int value = 1);
/// Lets the socket use addresses that are not this machine's. Throws `std::system_error`.
void make_transparent(const File &socket, int family);

} // namespace weir::proxy
