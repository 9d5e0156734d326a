#include "proxy/cache/entry.hh"

#include <utility>

#include "proxy/http/date.hh"
#include "proxy/http/status.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

constexpr int64_t max_guessed_lifetime = 24 * 3600;
constexpr size_t max_selectors = 32;

bool may_guess_lifetime(unsigned status) {
    constexpr unsigned statuses[] = {200, 203, 204, 300, 301, 308, 404, 405, 410, 414, 501};
    return std::count(std::begin(statuses), std::end(statuses), status) != 0;
}

/// These replies are about the request's other fields, which are no part of the key.
bool depends_on_request(unsigned status) {
    constexpr unsigned statuses[] = {206, 304, 407, 408, 411, 412, 413, 416, 417, 428, 429, 431};
    return std::count(std::begin(statuses), std::end(statuses), status) != 0;
}

std::optional<std::string> selected_value(const Headers &headers, std::string_view name) {
    std::optional<std::string> value;
    for (const Header &field : headers) {
        if (!may_be_taken_for(field.name, name))
            continue;
        std::string &text = value ? value->append(", ") : value.emplace();
        if (!ascii::same(field.name, name))
            text.append("\n").append(field.name).append("\n");
        text += field.value;
    }
    return value;
}

} // namespace

CacheRequest::CacheRequest(const HttpRequest &request) {
    static constexpr std::pair<std::string_view, std::string_view CacheRequest::*> views[] = {
        {"if-none-match", &CacheRequest::if_none_match},
        {"if-modified-since", &CacheRequest::if_modified_since},
        {"range", &CacheRequest::range},
        {"if-range", &CacheRequest::if_range},
        {"x-forwarded-host", &CacheRequest::forwarded_host},
        {"x-forwarded-proto", &CacheRequest::forwarded_proto}};
    bool has_directives = false;
    for (const Header &field : request.headers) {
        for (const auto &[name, view] : views)
            if (ascii::same(field.name, name))
                has_precondition |= !std::exchange(this->*view, field.value).empty();
        has_directives |= ascii::same(field.name, "cache-control");
        has_authorization |= ascii::same(field.name, "authorization");
        has_cookie |= ascii::same(field.name, "cookie");
        has_precondition |=
            ascii::same(field.name, "if-match") || ascii::same(field.name, "if-unmodified-since");
    }
    if (has_directives)
        directives = Directives(request.headers);
}

CacheEntry::CacheEntry(const HttpReply &reply, const Headers &request_fields, const Timing &timing)
    : status(reply.status()), directives(reply.headers), _received(timing.received) {
    copy_head(reply);
    find_age_and_lifetime(reply.headers, timing);
    const std::string vary = reply.headers.joined("vary");
    for (std::string_view names = vary; !names.empty() && !_is_for_one_client;) {
        const std::string_view name = take_member(names);
        _is_for_one_client =
            name == "*" || (!name.empty() && !is_token(name)) || _selectors.size() == max_selectors;
        if (!name.empty())
            _selectors.emplace_back(name, selected_value(request_fields, name));
    }
    // RFC 9111 lets a cache replay a cookie, which would give one client's session to all others.
    _is_for_one_client |= reply.headers.get("set-cookie") || reply.headers.get("set-cookie2");
}

void CacheEntry::copy_head(const HttpReply &reply) {
    size_t size = reply.reason().size();
    for (const Header &field : reply.headers)
        size += field.name.size() + field.value.size();
    _text.reserve(size);
    const auto keep = [&](std::string_view text) {
        return std::string_view(_text.append(text)).substr(_text.size() - text.size());
    };
    reason = keep(reply.reason());
    for (const Header &field : reply.headers) {
        if (ascii::same(field.name, "age") || ascii::starts_with(field.name, "proxy-auth"))
            continue;
        const Header &kept = fields.emplace_back(Header{keep(field.name), keep(field.value)});
        if (ascii::same(field.name, "etag"))
            etag = kept.value;
        else if (ascii::same(field.name, "last-modified"))
            last_modified = kept.value;
    }
}

void CacheEntry::find_age_and_lifetime(const Headers &headers, const Timing &timing) {
    const int64_t now = timing.wall_time / second;
    const int64_t date = parse_http_date(headers.get("date").value_or("")).value_or(now);
    const std::optional<int64_t> modified = parse_http_date(last_modified);
    modified_at = modified.value_or(date);
    const std::optional<int64_t> age =
        headers.get("age") ? delta_seconds(headers.joined("age")) : 0;
    // A date is rounded down, so a reply may seem a second old when it is new.
    _initial_age =
        std::max(now - date - 1, age.value_or(0) + (timing.received - timing.sent) / second);

    _is_explicit = directives.shared_max_age || directives.max_age || headers.get("expires");
    if (directives.shared_max_age || directives.max_age)
        _lifetime = directives.shared_max_age.value_or(directives.max_age.value_or(0));
    else if (_is_explicit)
        _lifetime = parse_http_date(headers.joined("expires")).value_or(date) - date;
    else if (modified && !ascii::contains(headers.joined("pragma"), "no-cache"))
        _lifetime = std::min((date - *modified) / 10, max_guessed_lifetime);
    if (!age || _lifetime < 0)
        _lifetime = 0;
}

bool CacheEntry::may_be_stored(const CacheRequest &request) const {
    if (directives.no_store || directives.is_private || _is_for_one_client ||
        depends_on_request(status) || (directives.must_understand && reason_of(status).empty()))
        return false;
    if (!_is_explicit && !directives.is_public && !may_guess_lifetime(status))
        return false;
    const bool is_ever_fresh = _lifetime > _initial_age && !directives.no_cache;
    const bool has_validator = !etag.empty() || !last_modified.empty();
    const bool is_for_all =
        directives.is_public || directives.shared_max_age || directives.must_revalidate;
    // Without a word from the server, a reply to a cookie may well be about the cookie's owner.
    return (is_ever_fresh || has_validator) &&
           (!request.has_authorization || (is_for_all && (_is_explicit || directives.is_public))) &&
           (!request.has_cookie || directives.is_public || (_is_explicit && is_ever_fresh));
}

bool CacheEntry::suits(const CacheRequest &request, const Headers &request_fields) const {
    return (!(request.has_authorization || request.has_cookie) || may_be_stored(request)) &&
           std::all_of(_selectors.begin(), _selectors.end(), [&](const Selector &selector) {
               return selected_value(request_fields, selector.first) == selector.second;
           });
}

bool CacheEntry::must_not_be_stale() const {
    return directives.no_cache || directives.must_revalidate || directives.proxy_revalidate ||
           directives.shared_max_age || _lifetime == 0;
}

bool CacheEntry::is_usable(const CacheRequest &request, Time now) const {
    const Directives &wish = request.directives;
    const int64_t left = _lifetime - age(now);
    if (directives.no_cache || wish.no_cache || (wish.max_age && age(now) >= *wish.max_age))
        return false;
    return left > wish.min_fresh.value_or(0) ||
           (wish.max_stale && !wish.min_fresh && may_serve_stale(now, *wish.max_stale));
}

bool CacheEntry::may_serve_stale(Time now, int64_t limit) const {
    return !must_not_be_stale() && age(now) - _lifetime < limit;
}

size_t CacheEntry::memory() const {
    size_t size =
        sizeof *this + sizeof *body + _text.capacity() + fields.capacity() * sizeof(Header);
    for (const auto &[name, value] : _selectors)
        size += sizeof(Selector) + name.size() + (value ? value->size() : 0);
    return size + body->bytes.size();
}

} // namespace weir::proxy
