// How a chain's limits are divided among its engines.
#pragma once

#include "weir/engine.hh"

namespace weir::io {

/// One engine's options: each limit that is a total is divided among `threads`.
Options share_of(Options chain, uint32_t thread, uint32_t threads);

} // namespace weir::io
