// Takes one request to a server of a pool, and to another one if that fails.
#pragma once

#include "proxy/pool/pool_lane.hh"

namespace weir::proxy {

class Forward final : public Responder, private Deferred {
  public:
    /// A request with a longer body is not repeated once any of it has been sent.
    static constexpr size_t max_replay_size = mebibyte;

    enum class Failure : uint8_t {
        unsent,  ///< no connection came about
        unread,  ///< the server ended the connection in an orderly way before this request
        stale,   ///< a connection that had been used before ended with no reply
        broken,  ///< the server closed the connection, or its reply was malformed
        timeout, ///< the server took the request and did not answer
    };

    Forward(Exchange &x, PoolLane &pool) : exchange(x), _pool(pool) {}
    /// Uses this server whatever its health, on a new connection, and does not retry.
    void probe(std::shared_ptr<Server> server) { _probed = std::move(server); }

    void on_request(Slices &body, bool last) override;
    void on_request_body(Slices &body, bool last) override;
    void on_cancel() override;
    size_t request_backlog() const override;
    size_t request_memory() const override { return std::max(request_backlog(), _body.size()); }
    void resume_reply() override;
    bool is_queued() const override { return _queue_hook.is_linked(); }
    Channel *request_bypass() override;
    void on_request_bypassed(size_t size) override;

    /// For a request that waits: returns false if it must go on waiting.
    bool try_to_send();
    void choose_again();

    /// The rest is for the link.
    void on_connected();
    /// The reply is about to start, so the request will not be repeated.
    void on_reply_start();
    /// The link is done with the request.
    void on_answered();
    void on_failure(Failure failure);
    /// More of the request follows its end, as after HTTP's 101.
    void reopen();
    bool may_pipeline() const { return _traits.may_pipeline; }
    bool is_request_complete() const { return _is_complete; }

    Exchange &exchange;

  private:
    void run_deferred() override { dispatch(); }
    void dispatch();
    std::shared_ptr<Backend> next_backend();
    void wait();
    void send_on(ServerLink &link);
    void leave_queue();
    void detach();
    bool may_retry(Failure failure);
    void drop_body_unless_needed();

    PoolLane &_pool;
    Protocol::Traits _traits;
    std::shared_ptr<Server> _probed;
    std::shared_ptr<Backend> _backend;
    ServerLink *_link = nullptr;
    ListHook<Forward> _queue_hook{this};
    std::unique_ptr<Timer> _queue_timer;
    std::vector<const Server *> _tried;
    std::string_view _wanted_server;
    /// All of the body so far, for as long as it may have to be sent again.
    Slices _body;
    unsigned _retries = 0;
    unsigned _failure_status = 503;
    bool _has_whole_body = true;
    bool _is_complete = false;
    bool _has_reply = false;
};

/// The stage of ToServers.
class ForwardStage final : public Stage<> {
  public:
    explicit ForwardStage(PoolLane &pool) : _pool(pool) {}

    Step request(Exchange &x, NoState &) override {
        return x.serve(x.make<Forward>(x, x.pool() ? static_cast<PoolLane &>(*x.pool()) : _pool));
    }

  private:
    PoolLane &_pool;
};

} // namespace weir::proxy
