// The forms in which the path of a URL is compared.
#pragma once

#include <string>
#include <string_view>

namespace weir::proxy {

/// Whether `normal_path` might change it.
bool needs_normalising(std::string_view path);
/// As RFC 3986 has it: unreserved bytes are decoded, other escapes are in upper case, and dot
/// segments are resolved.
std::string normal_path(std::string_view path);
/// As the most lenient server reads it: every escape is decoded, a backslash is a slash, slashes are
/// merged, and what follows a semicolon in a segment is dropped.
std::string loose_path(std::string_view path);
/// Whether a normalised path still has a `..` segment for a server that decodes more. Servers resolve
/// such a path in too many ways to predict.
bool hides_dot_segments(std::string_view path);

} // namespace weir::proxy
