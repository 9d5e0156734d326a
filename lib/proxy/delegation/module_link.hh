// The connection on which a program, or a module before it in a chain, hands sockets to a module.
#pragma once

#include <functional>

#include "base/unix_socket.hh"
#include "proxy/delegation/protocol.hh"

namespace weir::proxy::delegation {

/// It connects again whenever the module has gone. It is not for several threads at once.
class ModuleLink {
  public:
    enum class State : uint8_t {
        absent,
        forbidden,  ///< the socket's file or the module is closed to this user
        untrusted,  ///< the module belongs to a user who must not see the connections
        mismatched, ///< the module is of another release
        unanswered,
        ready,
    };
    /// It returns a new connection to the module's socket, or nothing with `errno` set.
    using Connect = std::function<File()>;

    /// The module must have been started by root or by `trusted_user`. A module that does not answer,
    /// or does not read, is waited for once for `patience`, and then passed by until it does.
    ModuleLink(Connect connect, uid_t trusted_user, Time patience)
        : _connect(std::move(connect)), _trusted_user(trusted_user), _patience(patience) {}

    /// Connects if need be.
    State state();
    /// The same, but it takes a link that was ready to be so still, which spares a call.
    bool may_be_ready() { return _state == State::ready || state() == State::ready; }
    /// Returns false if no module has taken the message.
    bool send(const Message &message, int first = -1, int second = -1, int third = -1);

  private:
    void open();
    void read_greeting(Time patience);
    void drop(State state, Time pause);

    Connect _connect;
    uid_t _trusted_user;
    Time _patience;
    File _socket;
    uint64_t _cookie = 0;
    State _state = State::absent;
    Time _retry_at = 0;
    bool _is_stuck = false;
};

/// Returns whether one of these events of `poll` has come in time.
bool wait_for(const File &socket, short events, Time patience);
/// Like `connect_to`, for a path of any length.
File connect_to_path(const char *path);
/// Why a link in this state takes no connections.
const char *explain(ModuleLink::State state);

} // namespace weir::proxy::delegation
