// An HTTP request of the proxy's own: a stage's call, a health check or a request to etcd.
#pragma once

#include "proxy/pool/forward.hh"
#include "weir/http_head.hh"

namespace weir::proxy {

/// Its callbacks come from the scheduler, never from a method of its own or of a connection.
class Fetch final : public Pending, private Requester, private Deferred {
  public:
    using Callback = std::function<void(Answer &)>;

    /// `on_end` is called once, unless it is cancelled, and may destroy it. Throws `HttpError`.
    Fetch(PoolLane &pool, const Call &call, Callback on_end);
    /// The request enters a pipeline at `first`, on behalf of the client of `parent`.
    Fetch(const Exchange &parent, Node &first, const Call &call, Callback on_end);
    ~Fetch() override { Fetch::cancel(); }

    /// Uses this server whatever its health, on a new connection, and does not retry.
    void probe(std::shared_ptr<Server> server) { _forward->probe(std::move(server)); }
    /// Shows the body as it arrives. The callback may remove bytes from it, and must not destroy this.
    void stream(Callback on_progress) { _on_progress = std::move(on_progress); }
    void cancel() override;

  private:
    void prepare(const Call &call);
    void run_deferred() override;
    void on_reply(Slices &body, bool last) override;
    void on_reply_body(Slices &body, bool last) override;
    void on_done() override;
    size_t reply_backlog() const override { return 0; }
    void resume_request() override {}

    std::optional<Client> _own_client;
    Exchange _exchange;
    HttpRequest _request;
    std::optional<Forward> _forward;
    Node *_first = nullptr;
    Timer _timer;
    Callback _on_end;
    Callback _on_progress;
    Answer _answer;
    bool _is_started = false;
};

} // namespace weir::proxy
