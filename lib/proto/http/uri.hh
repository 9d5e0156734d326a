// The normal form of a request's URI, which Snort rules are written against.
#pragma once

#include <string>
#include <string_view>

namespace weir::proto {

/// Drops `http://host`; decodes `%XX`, `%uXXXX` and UTF-8, twice over; turns `\` into `/` and `+`
/// into a space; joins slashes; and resolves `.` and `..` before the query. A bad escape, or a
/// character with no ASCII look-alike, becomes the byte 0xFF.
///
/// The result is part of `uri` if nothing else changes, and otherwise fills the empty `storage`.
std::string_view normalize_uri(std::string_view uri, std::string &storage);

} // namespace weir::proto
