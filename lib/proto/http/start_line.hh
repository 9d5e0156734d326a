// Tells the first line of an HTTP message from other text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weir::proto {

/// Each part lies within the line, even when it is empty.
struct RequestLine {
    std::string_view method, uri, version;
};
struct StatusLine {
    std::string_view version, code, message;
};

/// Takes any method before an HTTP version, and a well-known method before a path.
std::optional<RequestLine> parse_request_line(std::string_view line);
std::optional<StatusLine> parse_status_line(std::string_view line);

/// False if no line that begins so can be parsed.
bool may_start_message(bool request, std::string_view prefix);

enum class PrefixMatch : uint8_t { no, so_far, yes };
/// Whether these bytes begin with `HTTP/`, or for a request with a well-known method and a space.
PrefixMatch resembles_message(bool request, std::string_view prefix);

/// Where a start line begins within a line that may begin with the end of a body; `npos` if there
/// is none. It is stricter than the parsers, since it is shown arbitrary bytes.
size_t find_start_line(bool request, std::string_view line);

} // namespace weir::proto
