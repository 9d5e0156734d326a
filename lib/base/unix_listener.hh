// A Unix socket on which a graph waits for other programs, and its file.
#pragma once

#include <sys/types.h>

#include <string>

#include "base/unix_socket.hh"

namespace weir::base {

/// Who may open the socket, besides root.
struct SocketAccess {
    std::string user;  ///< a name or number; empty for the graph's own user
    std::string group; ///< empty for none
};

class UnixListener {
  public:
    /// Replaces a socket that a dead graph left behind, and no other file. Throws on failure.
    UnixListener(const std::string &path, const SocketAccess &access);
    ~UnixListener();

    int descriptor() const { return _socket.get(); }
    /// Empty if nobody is waiting.
    File accept() const { return accept_from(descriptor()); }

  private:
    std::string _path;
    File _socket = open_socket();
    ino_t _inode = 0;
};

} // namespace weir::base
