// Keeps caches from mistaking a degraded image for the original, or from keeping it for long.
#pragma once

#include "weir/http_head.hh"

namespace weir::proxy::jpeg {

/// A browser may use a degraded image for this many seconds before it asks again.
constexpr int64_t max_degraded_age = 3600;

/// For a 200 whose body may be degraded, and for a 304 that confirms such a body. The reply becomes
/// private and short-lived. It loses `Last-Modified`, and gets a weak `ETag` that the server does
/// not know, so that the server answers a revalidation with the whole image.
void mark_degraded(HttpReply &reply);

/// Whether `If-None-Match` is one tag that `mark_degraded` made.
bool holds_degraded(const HttpRequest &request);
/// Puts the server's own tag in such a request, so that the server can answer with 304.
void restore_tag(HttpRequest &request);

} // namespace weir::proxy::jpeg
