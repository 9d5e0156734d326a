// Which replies are worth compressing, and which clients may get them compressed.
#pragma once

#include "weir/http_head.hh"

namespace weir::proxy {

/// Whether bodies of this media type are text or are otherwise known to shrink.
bool is_compressible(std::string_view media_type);
bool accepts_gzip(const HttpRequest &request);
/// Whether someone who sees only the lengths of compressed replies might learn a secret from them,
/// as in the BREACH attack.
bool may_leak_secret(const Exchange &x);

} // namespace weir::proxy
