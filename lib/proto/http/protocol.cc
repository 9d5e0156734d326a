// HTTP's entry in the registry.
#include "base/ascii.hh"
#include "proto/http/connection.hh"
#include "proto/http/start_line.hh"

namespace weir::proto {
namespace {

Probe probe_http(const Opening &opening) {
    const bool may_begin = opening.kind == Opening::midstream ||
                           may_start_message(opening.direction == to_server,
                                             ascii::trim_front(opening.bytes.text())) ||
                           Preamble::may_begin(opening);
    return may_begin ? Probe::yes : Probe::no;
}

bool starts_http_message(Bytes bytes) {
    const std::string_view text = ascii::trim_front(bytes.text());
    return resembles_message(true, text) == PrefixMatch::yes ||
           resembles_message(false, text) == PrefixMatch::yes;
}

} // namespace

const Protocol &http_protocol() {
    static const Protocol http = [] {
        Protocol made{http_schema(), probe_http, parser_type<HttpConnection>()};
        made.reads_early_segments = made.carries_files = true;
        made.starts_message = starts_http_message;
        return made;
    }();
    return http;
}

} // namespace weir::proto
