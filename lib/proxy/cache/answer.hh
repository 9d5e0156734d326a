// Answers a request from a stored reply: whole, as a range, or with 304.
#pragma once

#include "proxy/cache/entry.hh"

namespace weir::proxy {

/// The entry must live as long as the exchange.
Step answer_from(Exchange &x, const CacheRequest &request, const CacheEntry &entry);

} // namespace weir::proxy
