// HTTP as the runtime sees it, and what its versions share on the client's side.
#pragma once

#include "proxy/core/client.hh"
#include "proxy/core/endpoint.hh"
#include "weir/http_head.hh"

namespace weir::proxy {

struct HttpSettings {
    size_t max_head = 64 << 10;
    unsigned max_fields = 100;
    unsigned max_pipelined = 16;
    unsigned max_streams = 100;
    bool speaks_http2 = true;
    /// Whether requests get X-Forwarded-For and X-Forwarded-Proto.
    bool adds_forwarded = true;
    /// The clients that are proxies themselves, and whose forwarded fields are kept.
    Networks trusted;
};

class HttpProtocol final : public Protocol {
  public:
    explicit HttpProtocol(HttpSettings settings = {}) : settings(std::move(settings)) {}

    std::unique_ptr<Session> make_session(Client &client, Channel &channel,
                                          Node &first) const override;
    std::unique_ptr<ServerLink> make_link(std::shared_ptr<Backend> backend) const override;
    Traits traits(Exchange &x) const override;
    const void *kind() const override { return &typeid(HttpProtocol); }
    Step refusal(Exchange &x, unsigned status) const override;

    /// Completes a client's request before any stage sees it. `address` is the client's, as text.
    void admit(Exchange &x, HttpRequest &request, std::string_view address) const;

    const HttpSettings settings;
};

std::unique_ptr<Session> make_http1_session(const HttpProtocol &, Client &, Channel &, Node &first);
std::unique_ptr<Session> make_http2_session(const HttpProtocol &, Client &, Channel &, Node &first);
std::unique_ptr<ServerLink> make_http1_link(std::shared_ptr<Backend> backend);

void count_reply(Lane &lane, unsigned status);
void count_refusal(Lane &lane, const HttpError &error);

} // namespace weir::proxy
