// Stands for the network in the pool whose only server is the program that has delegated a client.
#pragma once

#include <optional>

#include "proxy/delegation/module_link.hh"
#include "proxy/net/proxy_thread.hh"

namespace weir::proxy::delegation {

/// The module that comes between this one and the program.
struct NextModule {
    std::string path;
    uid_t trusted_user;
};

class ProgramDialer final : public Service, public Network {
  public:
    /// `name` is for messages.
    ProgramDialer(ProxyThread &thread, const std::string &name, std::optional<NextModule> next);

    PoolLane &pool() { return _pool; }

  private:
    std::unique_ptr<Channel> connect(const Dial &dial) override;
    void check_next();

    Loop &_loop;
    PoolLane &_pool;
    std::string _next_path;
    std::optional<ModuleLink> _next;
    std::optional<ModuleLink::State> _reported;
    Timer _check_timer;
};

} // namespace weir::proxy::delegation
