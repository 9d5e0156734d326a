// Reads the values of MIME headers such as `Content-Type` and `Content-Disposition`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::proto {

/// What precedes the parameters, as `text/html` does in `text/html; charset=utf-8`.
std::string_view without_parameters(std::string_view value);
/// The first parameter of this name, without its quotes.
std::optional<std::string> header_parameter(std::string_view value, std::string_view name);
/// The parameter in the form `name*`, or in the sections `name*0`, `name*1` and so on, decoded
/// (RFC 2231). If it has neither form, this is `header_parameter`.
std::optional<std::string> extended_parameter(std::string_view value, std::string_view name);
/// The `filename*` of a `Content-Disposition` (RFC 8187), or else its `filename`.
std::optional<std::string> disposition_filename(std::string_view value);
/// A percent sign without two hexadecimal digits stays as it is.
std::string percent_decoded(std::string_view text);

} // namespace weir::proto
