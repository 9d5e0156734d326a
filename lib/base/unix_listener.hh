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
    /// Everybody may, since the graph itself checks who has connected.
    bool is_open = false;
};

class UnixListener {
  public:
    /// Replaces a socket on which nobody listens any more, and no other file. A graph that has just
    /// been told to stop is given `patience` to do so. Throws on failure.
    UnixListener(const std::string &path, const SocketAccess &access, Time patience = 0);
    ~UnixListener();

    int descriptor() const { return _socket.get(); }
    /// Empty if nobody is waiting.
    File accept() const { return accept_from(descriptor()); }
    /// The file stays until the listener is destroyed, so that a successor finds it.
    void stop() { _socket = File(); }
    /// Whether it replaced the socket of a graph that has stopped listening, and may still run.
    bool has_predecessor() const { return _has_predecessor; }

  private:
    std::string _path;
    File _socket = open_socket();
    /// It keeps a successor's file from getting the same inode.
    File _file;
    bool _has_predecessor = false;
};

} // namespace weir::base
