// Has a DPDK port put both directions of a flow, and all its fragments, into one queue.
#pragma once

#include <cstdint>
#include <string>

namespace weir::io {

/// Sets a started port to hash addresses only, with a key under which their order does not matter.
/// Returns why it could not; empty if the port then reports those settings.
std::string make_rss_symmetric(uint16_t port);

} // namespace weir::io
