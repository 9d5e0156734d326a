#include "proxy/adapt/transform.hh"

#include <fmt/format.h>

#include "proxy/cache/directives.hh"
#include "proxy/http/status.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

template <typename Test>
bool has_member(const Headers &headers, std::string_view name, Test test) {
    const std::string joined = headers.joined(name);
    for (std::string_view list = joined; !list.empty();)
        if (test(take_member(list)))
            return true;
    return false;
}

void weaken_tag(HttpReply &reply) {
    if (const auto tag = reply.headers.get("etag"); tag && tag->substr(0, 2) != "W/")
        reply.headers.set("ETag", fmt::format("W/{}", *tag));
}

} // namespace

std::string media_type(const HttpReply &reply) {
    std::string_view field = reply.headers.get("content-type").value_or("");
    std::string type(ascii::trim(ascii::take_until(field, ';')));
    std::transform(type.begin(), type.end(), type.begin(), ascii::to_lower);
    return type;
}

std::optional<uint64_t> body_size(const Exchange &x) {
    return x.is_gathered(Direction::reply) ? x.gathered(Direction::reply).size()
                                           : x.head<HttpReply>().length;
}

bool accepts_changed_body(const HttpRequest &request) {
    return request.version >= 11 && !Directives(request.headers).no_transform;
}

bool allows_transform(const HttpRequest &request) {
    return !request.headers.get("range") && accepts_changed_body(request);
}

bool allows_transform(const HttpReply &reply) {
    static constexpr std::string_view obstacles[] = {
        "content-range", "content-md5", "content-digest", "repr-digest", "digest", "signature"};
    const auto is_coding = [](std::string_view name) { return !ascii::same(name, "identity"); };
    return status_has_body(reply.status()) && reply.status() != 206 &&
           std::none_of(std::begin(obstacles), std::end(obstacles),
                        [&](std::string_view name) { return reply.headers.get(name); }) &&
           !has_member(reply.headers, "content-encoding", is_coding) &&
           !Directives(reply.headers).no_transform;
}

void mark_transformed(HttpReply &reply) {
    reply.length.reset();
    weaken_tag(reply);
    if (reply.headers.get("accept-ranges") || reply.headers.get("last-modified"))
        reply.headers.set("Accept-Ranges", "none");
}

bool keep_weak_tag(const HttpRequest &request, HttpReply &reply) {
    const std::string weak = fmt::format("W/{}", reply.headers.get("etag").value_or(""));
    const bool is_held = has_member(request.headers, "if-none-match",
                                    [&](std::string_view tag) { return tag == weak; });
    if (is_held) {
        weaken_tag(reply);
        reply.headers.remove("accept-ranges");
    }
    return is_held;
}

void add_vary(HttpReply &reply, std::string_view name) {
    if (has_member(reply.headers, "vary", [&](std::string_view other) {
            return other == "*" || ascii::same(other, name);
        }))
        return;
    const std::string others = reply.headers.joined("vary");
    reply.headers.set("Vary", fmt::format("{}{}{}", others, others.empty() ? "" : ", ", name));
}

void make_private(HttpReply &reply) {
    std::string kept = "private";
    const std::string joined = reply.headers.joined("cache-control");
    for (std::string_view list = joined; !list.empty();) {
        const std::string_view directive = take_member(list);
        const std::string_view name = directive.substr(0, directive.find('='));
        if (!name.empty() && !ascii::same(name, "public") && !ascii::same(name, "private") &&
            !ascii::same(name, "s-maxage"))
            kept.append(", ").append(directive);
    }
    reply.headers.set("Cache-Control", kept);
    // Content delivery networks obey these in place of Cache-Control.
    reply.headers.remove("cdn-cache-control");
    reply.headers.remove("surrogate-control");
}

} // namespace weir::proxy
