#include "proxy/cache/answer.hh"

#include <fmt/format.h>

#include "proxy/core/client.hh"
#include "proxy/http/date.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

std::string_view without_weakness(std::string_view tag) {
    return tag.substr(tag.substr(0, 2) == "W/" ? 2 : 0);
}

bool client_has_it(const CacheRequest &request, const CacheEntry &entry) {
    if (entry.status != 200)
        return false;
    if (request.if_none_match.empty())
        return !request.if_modified_since.empty() &&
               parse_http_date(request.if_modified_since) >= entry.modified_at;
    for (std::string_view tags = request.if_none_match; !tags.empty();)
        if (const std::string_view tag = take_member(tags);
            tag == "*" || (!tag.empty() && without_weakness(tag) == without_weakness(entry.etag)))
            return true;
    return false;
}

struct ByteRange {
    uint64_t first;
    uint64_t size; ///< 0 if it lies outside the body
};

/// Empty if the whole body is the answer, as it is for several ranges.
std::optional<ByteRange> wanted_range(const CacheRequest &request, const CacheEntry &entry) {
    const bool is_same_version = request.if_range.empty() ||
                                 request.if_range == entry.last_modified ||
                                 (request.if_range == entry.etag && entry.etag.front() == '"');
    const uint64_t total = entry.body->bytes.size();
    if (entry.status != 200 || !ascii::starts_with(request.range, "bytes=") || !is_same_version ||
        total == 0 || request.range.find('-') == std::string_view::npos)
        return std::nullopt;
    std::string_view last_text = request.range.substr(6);
    const std::string_view first_text = ascii::take_until(last_text, '-');
    const std::optional<uint64_t> first = decimal(first_text);
    const std::optional<uint64_t> last = decimal(last_text);
    if (first_text.empty() && last)
        return ByteRange{total - std::min(*last, total), std::min(*last, total)};
    if (!first || (!last_text.empty() && last < first))
        return std::nullopt;
    return ByteRange{*first,
                     *first < total ? std::min(last.value_or(total), total - 1) - *first + 1 : 0};
}

} // namespace

Step answer_from(Exchange &x, const CacheRequest &request, const CacheEntry &entry) {
    const Slices &body = entry.body->bytes;
    const bool is_unchanged = client_has_it(request, entry);
    const bool is_get = x.head<HttpRequest>().method() == "GET";
    const std::optional<ByteRange> range =
        is_get && !is_unchanged ? wanted_range(request, entry) : std::nullopt;
    if (range && range->size == 0)
        return respond(x, 416, "", {{"Content-Range", fmt::format("bytes */{}", body.size())}});

    auto &reply = x.make<HttpReply>(x, is_unchanged ? 304 : range ? 206 : entry.status);
    for (const Header &field : entry.fields)
        if (!is_unchanged || !ascii::starts_with(field.name, "content-") ||
            ascii::same(field.name, "content-location") ||
            ascii::starts_with(field.name, "content-security-"))
            reply.headers.borrow(field);
    const fmt::format_int age(entry.age(x.client().lane.now()));
    reply.headers.borrow({"Age", x.keep({age.data(), age.size()})});
    if (is_unchanged)
        return x.answer(reply, {});
    if (!range) {
        reply.set_reason(entry.reason);
        reply.length = body.size();
        return x.answer(reply, body);
    }
    reply.length = range->size;
    reply.headers.set("Content-Range", fmt::format("bytes {}-{}/{}", range->first,
                                                   range->first + range->size - 1, body.size()));
    Slices rest = body;
    rest.drop(range->first);
    Slices part;
    part.take_from(rest, range->size);
    return x.answer(reply, std::move(part));
}

} // namespace weir::proxy
