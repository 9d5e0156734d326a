#include "proxy/http/protocol.hh"

#include <fmt/format.h>

#include "proxy/http/syntax.hh"
#include "proxy/pool/server_link.hh"

namespace weir::proxy {
namespace {

/// The fields from which servers and their frameworks take a client's address, scheme, host or URL.
bool speaks_for_a_proxy(std::string_view name) {
    static constexpr std::string_view names[] = {
        "forwarded",      "x-forwarded",   "forwarded-for",           "x-real-ip",
        "x-client-ip",    "client-ip",     "true-client-ip",          "x-cluster-client-ip",
        "x-original-url", "x-rewrite-url", "x-original-forwarded-for"};
    return begins_like(name, "x-forwarded-") ||
           std::any_of(std::begin(names), std::end(names),
                       [&](std::string_view other) { return looks_like(name, other); });
}

bool authenticates_connection(const Headers &headers) {
    for (const Header &field : headers)
        if (ascii::same(field.name, "authorization"))
            for (const std::string_view scheme : {"ntlm", "nego", "kerberos", "credssp"})
                if (ascii::starts_with(field.value, scheme))
                    return true;
    return false;
}

} // namespace

std::unique_ptr<Session> HttpProtocol::make_session(Client &client, Channel &channel,
                                                    Node &first) const {
    return make_http1_session(*this, client, channel, first);
}

std::unique_ptr<ServerLink> HttpProtocol::make_link(std::shared_ptr<Backend> backend) const {
    return make_http1_link(std::move(backend));
}

Protocol::Traits HttpProtocol::traits(Exchange &x) const {
    const auto &request = x.head<HttpRequest>();
    Traits traits;
    traits.is_idempotent = request.is_idempotent();
    traits.may_pipeline = (request.method() == "GET" || request.method() == "HEAD") &&
                          !request.has_body && request.upgrade.empty();
    traits.is_private = x.client().is_authenticated || authenticates_connection(request.headers);
    traits.key = request.target();
    return traits;
}

Step HttpProtocol::refusal(Exchange &x, unsigned status) const {
    HttpReply &reply = make_reply(x, status);
    reply.is_refusal = true;
    reply.headers.borrow({"Content-Type", "text/plain"});
    reply.headers.borrow({"Cache-Control", "no-store"});
    const std::string text = fmt::format("{} {}\n", status, reply.reason());
    reply.length = text.size();
    return x.answer(reply, Slices(text));
}

void HttpProtocol::admit(Exchange &x, HttpRequest &request, std::string_view address) const {
    if (request.host().empty())
        request.set_host(endpoint_text(x.local_address()));
    // The program sees the client's own address, and decides for itself whose fields it believes.
    if (x.client().reaches_only_program)
        return;
    const bool is_trusted = !settings.trusted.empty() && settings.trusted.has(x.client_address());
    Headers &headers = request.headers;
    x.client().is_authenticated |= authenticates_connection(headers);
    // CGI turns a field named Proxy into HTTP_PROXY, which many programs obey.
    headers.remove_if([&](const Header &field) {
        return ascii::same(field.name, "proxy") || ascii::same(field.name, "proxy-authorization") ||
               (!is_trusted && speaks_for_a_proxy(field.name));
    });
    if (!settings.adds_forwarded)
        return;
    if (const std::string chain = is_trusted ? headers.joined("X-Forwarded-For") : "";
        !chain.empty())
        headers.set("X-Forwarded-For", fmt::format("{}, {}", chain, address));
    else
        headers.borrow({"X-Forwarded-For", x.keep(address)});
    if (!is_trusted || !headers.get("X-Forwarded-Proto"))
        headers.borrow({"X-Forwarded-Proto", x.is_tls() ? "https" : "http"});
}

void count_reply(Lane &lane, unsigned status) {
    lane.count(status < 300   ? Count::replies_2xx
               : status < 400 ? Count::replies_3xx
               : status < 500 ? Count::replies_4xx
                              : Count::replies_5xx);
}

void count_refusal(Lane &lane, const HttpError &error) {
    lane.count(error.status == 431 ? Count::heads_too_large : Count::malformed);
}

} // namespace weir::proxy
