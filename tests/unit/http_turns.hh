// Builds the turns of HTTP conversations, and parses them in many cuts.
#pragma once

#include "any_cut.hh"
#include "http_transcript.hh"

namespace weir::test {

using namespace proto;

using namespace std::string_literals;

inline constexpr const char *chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

inline Turn get(std::string_view uri = "/") {
    return client(fmt::format("GET {} HTTP/1.1\r\n\r\n", uri));
}
inline std::string ok(std::string_view body, std::string_view headers = "") {
    return fmt::format("HTTP/1.1 200 OK\r\n{}Content-Length: {}\r\n\r\n{}", headers, body.size(),
                       body);
}

inline std::string parsed(const std::vector<Turn> &turns, const ParserLimits &limits = {},
                          bool midstream = false) {
    return in_any_cut<HttpTranscript>(turns, limits, midstream);
}

} // namespace weir::test
