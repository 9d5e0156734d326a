#include "proxy/jpeg/validators.hh"

#include <fmt/format.h>

#include "proxy/adapt/transform.hh"
#include "proxy/cache/directives.hh"
#include "proxy/http/date.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy::jpeg {
namespace {

/// `"abc"` becomes `W/"adaptive-abc"`.
constexpr std::string_view weak_start = "W/\"";
constexpr std::string_view degraded_start = "W/\"adaptive-";

/// The seconds for which the server lets a browser use the reply. It is 0 if it does not say.
int64_t stated_lifetime(const Headers &headers) {
    if (const std::optional<int64_t> max_age = Directives(headers).max_age)
        return *max_age;
    const std::optional<int64_t> expires = parse_http_date(headers.get("expires").value_or(""));
    const std::optional<int64_t> date = parse_http_date(headers.get("date").value_or(""));
    return expires && date ? std::max<int64_t>(*expires - *date, 0) : 0;
}

void limit_lifetime(Headers &headers) {
    std::string kept;
    const std::string joined = headers.joined("cache-control");
    for (std::string_view list = joined; !list.empty();) {
        const std::string_view directive = take_member(list);
        const std::string_view name = directive.substr(0, directive.find('='));
        if (!ascii::same(name, "max-age") && !ascii::same(name, "immutable") &&
            !ascii::same(name, "stale-while-revalidate"))
            kept.append(directive).append(", ");
    }
    const int64_t lifetime = std::min(stated_lifetime(headers), max_degraded_age);
    headers.set("Cache-Control", fmt::format("{}max-age={}", kept, lifetime));
    headers.remove("expires");
}

} // namespace

void mark_degraded(HttpReply &reply) {
    mark_transformed(reply);
    make_private(reply);
    limit_lifetime(reply.headers);
    reply.headers.remove("last-modified");
    const std::string tag(reply.headers.get("etag").value_or(""));
    if (tag.compare(0, weak_start.size(), weak_start) == 0)
        reply.headers.set("ETag", std::string(degraded_start).append(tag, weak_start.size()));
    else
        reply.headers.remove("etag");
}

bool holds_degraded(const HttpRequest &request) {
    const std::string tags = request.headers.joined("if-none-match");
    return tags.compare(0, degraded_start.size(), degraded_start) == 0 &&
           tags.find(',') == std::string::npos;
}

void restore_tag(HttpRequest &request) {
    // `If-None-Match` compares tags weakly, but some servers only compare the text, and most of
    // those give images strong tags.
    const std::string tag = request.headers.joined("if-none-match");
    request.headers.set("If-None-Match", '"' + tag.substr(degraded_start.size()));
}

} // namespace weir::proxy::jpeg
