// The module, as all threads of one process of the program see it.
#pragma once

#include "base/file.hh"
#include "proxy/delegation/protocol.hh"

namespace weir::delegate {

/// Gives the module a socket that `accept4` has just returned with these flags. It returns the
/// descriptor for the program: the end of a pair, or else the socket itself.
int hand_over(int socket, int flags, const sockaddr_storage &peer);

/// Sets TCP_NODELAY or TCP_CORK without waiting, since servers set those for every reply.
void set_option_later(uint64_t cookie, int option, int value);

/// The TCP socket for which a pair stands. It is empty if the module has closed it, or has gone.
File borrow(int pair);

} // namespace weir::delegate
