// Lets a program reach the TCP socket that it has handed over, from any of the module's threads.
#pragma once

#include <atomic>

#include "base/file.hh"
#include "proxy/delegation/protocol.hh"

namespace weir::proxy::delegation {

/// For as long as it exists, the process knows a client's TCP socket by its connection's cookie.
class RealSocket {
  public:
    /// The descriptor must stay open until this is destroyed.
    RealSocket(uint64_t cookie, int descriptor);
    RealSocket(const RealSocket &) = delete;
    RealSocket &operator=(const RealSocket &) = delete;
    ~RealSocket();

    /// These two do nothing for a connection that has ended.
    static void set_option(const Message &message);
    static void lend(const File &proof, const File &borrower);

    /// Turns Nagle's algorithm off, unless the program has made its own choice.
    void prefer_no_delay();
    /// Whether the program has asked, by SO_LINGER, that closing sends a reset. The wish is taken off
    /// the socket, where it would make any close discard what the client has not got yet.
    bool take_reset_wish();

  private:
    const uint64_t _cookie;
    const int _descriptor;
    std::atomic<bool> _was_lent = false;
    bool _has_chosen_delay = false;
    bool _wants_reset = false;
};

} // namespace weir::proxy::delegation
