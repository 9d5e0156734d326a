#include "proto/http/message.hh"

#include "base/ascii.hh"
#include "proto/http/uri.hh"
#include "base/text_file.hh"

namespace weir::proto {
namespace {

/// The name as it was sent, and the port or 0.
std::pair<std::string_view, uint16_t> split_host(const HttpMessage &request) {
    std::string_view name = request.target().authority;
    if (name.empty())
        name = request.header(request.host_header_name());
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

std::string_view HttpMessage::start_line() const {
    const std::string_view line = head().substr(0, _line_size);
    return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

RequestTarget HttpMessage::target() const {
    return RequestTarget::parse(raw_uri(), ascii::same(method(), "CONNECT"));
}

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
    const HeaderIndex::Entry *found = index().find(head(), name);
    return found ? part(found->value) : std::string_view();
}

const HeaderIndex &HttpMessage::index() const {
    if (!_index.covers(head()))
        _index.read_lines(head(), _line_size);
    return _index;
}

std::string_view HttpMessage::host_header_name() const {
    return _is_http2 && index().find(head(), ":authority") ? ":authority" : "host";
}

size_t HttpMessage::footprint() const {
    return _head.footprint() + _cookies.capacity() * sizeof(Span) + _normal_uri.capacity() +
           _cookieless_headers.capacity() + _joined_cookies.capacity() + _index.footprint();
}

void HttpMessage::reset(Direction sender, uint64_t offset) {
    direction = sender;
    begin = offset;
    transaction = first_transaction = status = _headers_begin = _line_size = 0;
    truncated = stray = precedes_request = unpaired = is_pairing_uncertain = false;
    _method = _uri = _version = _status_code = _status_message = _content_type = {};
    _head.clear();
    _cookies.clear();
    _index.clear();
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
