#include "proxy/delegation/program_dialer.hh"

#include <fmt/format.h>

#include <system_error>

#include "proxy/delegation/delegated_socket.hh"

namespace weir::proxy::delegation {
namespace {

constexpr unsigned max_chain_length = 32;
constexpr Time check_interval = 100 * millisecond;
/// A thread must not wait long for the next module, since it has other clients.
constexpr Time next_module_patience = 100 * millisecond;

std::shared_ptr<SharedPool> pool_of_program(const std::string &name) {
    PoolSettings settings;
    settings.name = name;
    settings.is_program = true;
    auto pool = std::make_shared<SharedPool>(std::move(settings));
    pool->set_servers({std::make_shared<Server>("program")});
    return pool;
}

} // namespace

ProgramDialer::ProgramDialer(ProxyThread &thread, const std::string &name,
                             std::optional<NextModule> next)
    : _loop(thread.loop), _pool(thread.pool(pool_of_program(name), this)),
      _check_timer(thread.loop, [this] { check_next(); }) {
    if (!next)
        return;
    _next_path = next->path;
    _next.emplace([this] { return connect_to_path(_next_path.c_str()); }, next->trusted_user,
                  next_module_patience);
    _check_timer.set_after(0);
}

/// Attaches ahead of the clients, and tells the operator of each change.
void ProgramDialer::check_next() {
    const ModuleLink::State state = _next->state();
    if (std::exchange(_reported, state) != state && _pool.lane.thread == 0)
        _pool.lane.report(fmt::format("{}: {}: {}", _pool.name(), _next_path, explain(state)));
    _check_timer.set_after(check_interval);
}

std::unique_ptr<Channel> ProgramDialer::connect(const Dial &dial) {
    auto &client = static_cast<DelegatedSocket &>(*dial.client->channel);
    File program = client.take_program();
    if (!program)
        throw std::system_error(EBUSY, std::generic_category(),
                                "a client's connection to its program is in use");
    Message message = client.handover();
    if (++message.hops > max_chain_length)
        throw std::system_error(ELOOP, std::generic_category(), "the modules' NEXT form a loop");
    if (int ends[2]; _next && _next->may_be_ready()) {
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
            throw std::system_error(errno, std::generic_category(), "cannot make a socket pair");
        File ours(ends[0]);
        const File theirs(ends[1]);
        if (_next->send(message, theirs.get(), program.get(), client.tcp_socket().get()))
            program = std::move(ours);
    }
    return std::make_unique<Socket>(_loop, std::move(program), Socket::Origin::paired);
}

} // namespace weir::proxy::delegation
