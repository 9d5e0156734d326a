// A server that root starts gives up its rights, and its workers could then not reach a module's
// socket. The broker is a small process that stays root, and connects there for them.
#pragma once

#include "base/file.hh"

namespace weir::delegate {

/// Returns the socket that leads to the broker, which ends when every copy of that is closed. Throws
/// `std::system_error`.
File start_broker(const char *path);

} // namespace weir::delegate
