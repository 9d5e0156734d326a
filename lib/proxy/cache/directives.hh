// The directives of Cache-Control, from RFC 9111.
#pragma once

#include "weir/http_head.hh"

namespace weir::proxy {

/// Every number is in seconds. One that is malformed or contradicted counts as 0.
struct Directives {
    Directives() = default;
    explicit Directives(const Headers &headers);

    std::optional<int64_t> max_age;
    std::optional<int64_t> shared_max_age;
    std::optional<int64_t> max_stale;
    std::optional<int64_t> min_fresh;
    std::optional<int64_t> stale_if_error;
    bool no_store = false;
    bool no_cache = false;
    bool is_private = false;
    bool is_public = false;
    bool must_revalidate = false;
    bool proxy_revalidate = false;
    bool must_understand = false;
    bool only_if_cached = false;
    bool no_transform = false;

  private:
    void take(std::string_view name, std::string_view argument);
};

/// Reads a number of seconds. A huge one counts as 2^31.
std::optional<int64_t> delta_seconds(std::string_view text);

} // namespace weir::proxy
