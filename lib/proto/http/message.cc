#include "proto/http/message.hh"

#include "base/ascii.hh"
#include "proto/http/head.hh"
#include "proto/http/uri.hh"
#include "base/text_file.hh"

namespace weir::proto {
namespace {

/// The `host:port` of an absolute URI or of CONNECT; empty for any other request.
std::string_view authority_of(const HttpMessage &request) {
    std::string_view uri = request.raw_uri();
    const size_t scheme_end = uri.substr(0, 8).find("://");
    if (scheme_end != std::string_view::npos && uri.find_first_of("/?") == scheme_end + 1)
        uri.remove_prefix(scheme_end + 3);
    else if (!ascii::same(request.method(), "CONNECT"))
        return {};
    uri = uri.substr(0, uri.find_first_of("/?#"));
    return uri.substr(uri.rfind('@') + 1);
}

/// The name as it was sent, and the port or 0.
std::pair<std::string_view, uint16_t> split_host(const HttpMessage &request) {
    std::string_view name = authority_of(request);
    if (name.empty())
        name = request.header("host");
    const size_t colon = name.rfind(':');
    const auto port = colon == std::string_view::npos ? std::nullopt
                                                      : number_in<uint16_t>(name.substr(colon + 1));
    if (port)
        name = name.substr(0, colon);
    if (name.size() > 2 && name.front() == '[' && name.back() == ']')
        name = name.substr(1, name.size() - 2);
    return {name, port.value_or(0)};
}

} // namespace

std::string_view HttpMessage::uri() const {
    return _normal_uri.empty() ? normalize_uri(raw_uri(), _normal_uri) : _normal_uri;
}

std::string_view HttpMessage::headers() const {
    if (_cookies.empty())
        return raw_headers();
    if (_cookieless_headers.empty()) {
        size_t from = _headers_begin;
        for (const Span cookie : _cookies) {
            _cookieless_headers += head().substr(from, cookie.begin - from);
            from = cookie.begin + cookie.size;
        }
        _cookieless_headers += head().substr(from);
    }
    return _cookieless_headers;
}

std::string_view HttpMessage::raw_cookies() const {
    if (_cookies.size() == 1)
        return part(_cookies.front());
    if (_joined_cookies.empty())
        for (const Span cookie : _cookies)
            _joined_cookies += part(cookie);
    return _joined_cookies;
}

std::string_view HttpMessage::header(std::string_view name) const {
    for (std::string_view rest = ascii::trim_front(raw_headers()); !rest.empty();) {
        const char *begin = rest.data();
        do
            ascii::take_until(rest, '\n');
        while (!rest.empty() && (rest.front() == ' ' || rest.front() == '\t'));
        const std::string_view lines(begin, rest.data() - begin);
        if (!ascii::starts_with(lines, name))
            continue;
        if (const HttpField field(lines); field.name.size() == name.size())
            return field.value;
    }
    return {};
}

size_t HttpMessage::footprint() const {
    return _head.footprint() + _cookies.capacity() * sizeof(Span) + _normal_uri.capacity() +
           _cookieless_headers.capacity() + _joined_cookies.capacity();
}

void HttpMessage::reset(Direction sender, uint64_t offset) {
    direction = sender;
    begin = offset;
    transaction = status = _headers_begin = 0;
    truncated = stray = precedes_request = unpaired = is_pairing_uncertain = false;
    _method = _uri = _version = _status_code = _status_message = _content_type = {};
    _head.clear();
    _cookies.clear();
    // Clearing a string writes to its buffer, which has probably left the cache.
    for (std::string *made : {&_normal_uri, &_cookieless_headers, &_joined_cookies})
        if (!made->empty())
            made->clear();
}

HttpHost host_of(const HttpMessage &request) {
    const auto [name, port] = split_host(request);
    return {lower_case(name), port};
}

uint16_t port_of(const HttpMessage &request) {
    return split_host(request).second;
}

} // namespace weir::proto
