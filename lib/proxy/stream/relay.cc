#include "proxy/stream/relay.hh"

#include "proxy/pool/server_link.hh"

namespace weir::proxy {
namespace {

class RelaySession final : public Session, private Requester {
  public:
    RelaySession(Client &client, Channel &channel, Node &first)
        : _client(client), _channel(channel), _first(first),
          _exchange(client, *this, relay_protocol()),
          _timer(client.lane.scheduler, [this] { on_timeout(); }) {}

    void start() override {
        _timer.set_after(_client.limits.tunnel_timeout);
        _exchange.start(_first);
    }
    void on_input() override {
        _exchange.receive(Direction::request, _channel.input, false);
        if (_exchange.must_pause(Direction::request))
            _channel.set_reading(false);
    }
    void on_input_end() override { _exchange.receive(Direction::request, _channel.input, true); }
    void on_closed() override { _exchange.abort(); }
    void on_drained() override { _exchange.drained(Direction::reply); }
    Bypass bypass() override { return {_exchange.bypass(Direction::request), UINT64_MAX}; }
    void on_bypassed(size_t size) override { _exchange.bypassed(Direction::request, size); }

    /// Only a framer knows when nothing is under way, so a plain relay goes on until an end closes.
    void drain() override {
        if (_client.framed_channel)
            _client.framed_channel->session->drain();
    }
    Waiting waiting() const override {
        if (_client.framed_channel)
            return _client.framed_channel->session->waiting();
        const bool is_unused = _exchange.body_bytes(Direction::request) == 0 &&
                               _exchange.body_bytes(Direction::reply) == 0;
        return is_unused ? Waiting::next_request : Waiting::server;
    }
    size_t memory() const override {
        const Channel *framed = _client.framed_channel;
        return _exchange.memory() + (framed ? framed->memory() + framed->session->memory() : 0);
    }
    bool is_tunnel() const override {
        return !_client.framed_channel || _client.framed_channel->session->is_tunnel();
    }

  private:
    void on_reply(Slices &body, bool last) override { on_reply_body(body, last); }
    void on_reply_body(Slices &body, bool last) override {
        _channel.output.take_from(body);
        last ? _channel.end_output() : _channel.flush();
    }
    void on_done() override {
        _timer.cancel();
        if (_exchange.was_cut())
            _channel.reset();
        else
            _channel.close(!_exchange.has_ended(Direction::request) && !_client.program_has_closed);
    }
    size_t reply_backlog() const override { return _channel.backlog(); }
    void resume_request() override { _channel.set_reading(true); }
    Channel *reply_bypass() override { return &_channel; }

    void on_timeout() {
        const Time deadline = _channel.active_at + _client.limits.tunnel_timeout;
        if (deadline > _client.lane.now())
            return _timer.set(deadline);
        _client.lane.count(Count::idle_timeouts);
        _exchange.abort();
    }

    Client &_client;
    Channel &_channel;
    Node &_first;
    Exchange _exchange;
    Timer _timer;
};

class RelayLink final : public ServerLink {
  public:
    using ServerLink::ServerLink;

  private:
    uint64_t write_head(Exchange &) override { return 0; }
    void write_body(Slices &body, bool last) override {
        channel().output.take_from(body);
        if (!last)
            return;
        channel().end_output();
        end_after_reply();
    }
    void read() override {
        deliver(channel().input);
        if (!std::exchange(_has_reply, true))
            start_reply();
    }
    bool read_end() override {
        if (channel().has_hung_up())
            end_after_reply();
        finish_reply(0, channel().input, !std::exchange(_has_reply, true));
        return true;
    }
    bool has_partial_reply() const override { return _has_reply; }
    bool is_tunnel() const override { return true; }

    Channel *request_bypass() override { return &channel(); }
    Bypass bypass() override {
        const Exchange *x = front_exchange();
        return {x ? x->bypass(Direction::reply) : nullptr, UINT64_MAX};
    }
    void on_bypassed(size_t size) override { front_exchange()->bypassed(Direction::reply, size); }

    bool _has_reply = false;
};

class RelayProtocol final : public Protocol {
  public:
    std::unique_ptr<Session> make_session(Client &client, Channel &channel,
                                          Node &first) const override {
        return std::make_unique<RelaySession>(client, channel, first);
    }
    std::unique_ptr<ServerLink> make_link(std::shared_ptr<Backend> backend) const override {
        return std::make_unique<RelayLink>(std::move(backend));
    }
    Traits traits(Exchange &) const override {
        Traits traits;
        traits.is_private = true;
        return traits;
    }
};

} // namespace

const Protocol &relay_protocol() {
    static const auto protocol = std::make_shared<const RelayProtocol>();
    return *protocol;
}

} // namespace weir::proxy
