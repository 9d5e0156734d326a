// What a cache did with a request. It is metadata of the exchange, for the access log.
#pragma once

#include <string_view>

namespace weir::proxy {

struct CacheOutcome {
    /// `hit`, `miss`, `revalidated` or `stale`. It is empty if no cache could have answered.
    std::string_view word;
};

} // namespace weir::proxy
