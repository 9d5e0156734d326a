// The socket on which the graph waits for Snort.
#pragma once

#include <sys/types.h>

#include <string>

#include "io/snort/posix.hh"

namespace weir::io::snort {

/// Who may open the socket, besides root.
struct Access {
    std::string user;  ///< a name or number; empty for the graph's own user
    std::string group; ///< empty for none
};

class Listener {
  public:
    /// Replaces a socket that a dead graph left behind, and no other file. Throws on failure.
    Listener(const std::string &path, const Access &access);
    ~Listener();

    int descriptor() const { return _socket.get(); }
    /// Empty if nobody is waiting.
    File accept();

  private:
    std::string _path;
    File _socket = open_socket();
    ino_t _inode = 0;
};

} // namespace weir::io::snort
