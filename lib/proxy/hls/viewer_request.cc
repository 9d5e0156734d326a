#include "proxy/hls/viewer_request.hh"

#include <map>
#include <utility>

#include "base/ascii.hh"
#include "proxy/adapt/transform.hh"

namespace weir::proxy::hls {

std::string viewer_key(Exchange &x, const Headers &request_fields, std::string_view host,
                       const HttpReply *reply) {
    // Clients send cookies in different orders, so they are sorted by name.
    std::multimap<std::string_view, std::string_view> cookies;
    const auto take_cookie = [](std::string_view &list) {
        std::string_view value = ascii::take_until(list, ';');
        const std::string_view name = ascii::trim(ascii::take_until(value, '='));
        return std::pair(name, ascii::trim(value));
    };
    for (Header field : request_fields)
        while (ascii::same(field.name, "cookie") && !field.value.empty())
            cookies.insert(take_cookie(field.value));
    if (reply)
        for (Header field : reply->headers)
            if (ascii::same(field.name, "set-cookie")) {
                const auto cookie = take_cookie(field.value);
                cookies.erase(cookie.first);
                cookies.insert(cookie);
            }

    // No field can hold a line feed, so it keeps the parts apart.
    const Endpoint &client = x.client_address();
    std::string key(client.address.begin(), client.address.end());
    key += static_cast<char>(client.ip_version);
    key.append(x.is_tls() ? "https\n" : "http\n").append(host).append("\n");
    key += request_fields.joined("authorization");
    for (const auto &[name, value] : cookies)
        key.append("\n").append(name).append("=").append(value);
    return key;
}

SubRequests::SubRequests(Exchange &x, const HttpRequest &request)
    : _host(request.host()), _fields(x.arena()) {
    for (const Header &field : request.headers)
        if (!ascii::same(field.name, "range") && !ascii::same(field.name, "accept-encoding") &&
            !ascii::same(field.name.substr(0, 3), "if-"))
            _fields.borrow(field);
}

void SubRequests::get(Exchange &x, std::string target) {
    Call call;
    call.target = std::move(target);
    call.host = _host;
    call.timeout = timeout;
    for (const Header &field : _fields)
        call.headers.emplace_back(field.name, field.value);
    call.headers.emplace_back("Accept-Encoding", "identity");
    _answer = {};
    _answer.status = unanswered;
    x.call_next(call, _answer);
}

std::optional<std::string> SubRequests::take_body(Exchange &x) {
    Answer answer = std::exchange(_answer, {});
    if (answer.status != 200)
        return std::nullopt;
    HttpReply head(x, answer.status);
    for (const auto &[name, value] : answer.headers)
        head.headers.borrow({name, value});
    if (!allows_transform(head))
        return std::nullopt;
    return std::move(answer.body);
}

} // namespace weir::proxy::hls
