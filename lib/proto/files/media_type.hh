// Tells a file's type from its first bytes.
#pragma once

#include <string_view>

namespace weir::proto {

/// No later byte has any effect on the type.
constexpr size_t type_sample_size = 512;

/// Such as `image/png`. What has no known signature is `text/plain` or `application/octet-stream`.
std::string_view sniff_media_type(std::string_view first_bytes);
/// Whether these bytes are the beginning of a signature, and not yet all of it.
bool is_partial_signature(std::string_view first_bytes);

} // namespace weir::proto
