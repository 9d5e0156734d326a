#include "proxy/stream/framing_stage.hh"

#include "proxy/core/memory.hh"
#include "proxy/stream/relay.hh"

namespace weir::proxy {
namespace {

/// Shows the far end of a relayed exchange to a protocol as if it were a socket. It owns itself.
class ExchangeChannel final : public Channel, public Responder, private Deferred {
  public:
    ExchangeChannel(Exchange &x, const Protocol &protocol, Node &next)
        : _exchange(&x), _client(x.client()), _scheduler(_client.lane.scheduler) {
        active_at = _scheduler.now();
        _client.framed_channel = this;
        hand_to(protocol.make_session(_client, *this, next), _scheduler);
    }

    void flush() override { _scheduler.defer(*this); }
    void set_reading(bool is_reading) override {
        if (!std::exchange(_is_reading, is_reading) && is_reading)
            flush();
    }
    void end_output() override {
        _wants_end = true;
        flush();
    }
    void close(bool) override {
        _wants_close = true;
        end_output();
    }
    void reset() override {
        _wants_reset = true;
        flush();
    }
    size_t backlog() const override {
        return output.size() + (_exchange ? _exchange->backlog(Direction::reply) : 0);
    }
    size_t memory() const override { return input.size() + output.size(); }
    size_t high_water() const override {
        return _exchange ? _client.channel->high_water() : memory::high_water();
    }
    std::string_view negotiated_protocol() const override {
        return _client.channel->negotiated_protocol();
    }

  private:
    void on_request(Slices &body, bool last) override {
        session->start();
        on_request_body(body, last);
        _exchange->start_reply();
    }
    void on_request_body(Slices &body, bool last) override {
        active_at = _scheduler.now();
        _has_new_input |= !body.empty();
        _has_new_end |= last;
        input.take_from(body);
        flush();
    }
    /// The client may be gone by the end of the round, so the session is closed before that.
    void on_cancel() override {
        _exchange = nullptr;
        flush();
    }
    size_t request_backlog() const override { return _is_reading ? 0 : input.size(); }
    void resume_reply() override { flush(); }

    void run_deferred() override {
        if (_exchange && !_wants_close && !_wants_reset)
            show_input();
        if (_exchange && _wants_reset)
            _exchange->abort();
        if (_exchange)
            pass_output();
        if (_exchange || !std::exchange(_client.framed_channel, nullptr))
            return;
        receiver->on_closed();
        _scheduler.retire(this);
    }
    void show_input() {
        if (std::exchange(_has_new_input, false))
            receiver->on_input();
        if (!_wants_close && std::exchange(_has_new_end, false))
            receiver->on_input_end();
        input.compact();
        if (_exchange)
            _exchange->drained(Direction::request);
    }
    void pass_output() {
        if (!_wants_close)
            receiver->before_write();
        if (_exchange && !_has_output_ended && (!output.empty() || _wants_end)) {
            active_at = _scheduler.now();
            _exchange->receive(Direction::reply, output, _has_output_ended = _wants_end);
        }
        if (_exchange && _wants_close)
            std::exchange(_exchange, nullptr)->release_responder();
        if (_exchange && backlog() != 0)
            _exchange->await_drain(Direction::reply);
        if (_exchange && backlog() < high_water() / 4)
            receiver->on_drained();
    }

    Exchange *_exchange;
    Client &_client;
    Scheduler &_scheduler;
    bool _is_reading = true;
    bool _has_new_input = false;
    bool _has_new_end = false;
    bool _wants_end = false;
    bool _wants_close = false;
    bool _wants_reset = false;
    bool _has_output_ended = false;
};

} // namespace

Step FramingStage::request(Exchange &x, NoState &) {
    if (&x.protocol() != &relay_protocol() || x.client().framed_channel)
        throw std::logic_error("a framer cannot follow another");
    return x.serve(*new ExchangeChannel(x, *protocol, *x.node().outputs.at(0)));
}

std::unique_ptr<Session> open_session(Client &client, Channel &channel, Node &first) {
    if (const auto *framing = dynamic_cast<const FramingStage *>(first.stage().get()))
        return framing->protocol->make_session(client, channel, *first.outputs.at(0));
    return relay_protocol().make_session(client, channel, first);
}

} // namespace weir::proxy
