// HTTP's dates.
#pragma once

#include <optional>
#include <string_view>

#include "weir/bytes.hh"

namespace weir::proxy {

/// Such as `Sun, 06 Nov 1994 08:49:37 GMT`. The text is valid until the thread's next call.
std::string_view http_date(Time time);
/// Reads any of the three forms of RFC 9110, and returns the seconds since 1970.
std::optional<int64_t> parse_http_date(std::string_view text);

} // namespace weir::proxy
