// Speaks HTTP/1.0 and HTTP/1.1 to a client, and puts the replies back in the order of the requests.
#pragma once

#include "proxy/http/head_writer.hh"
#include "proxy/http/protocol.hh"

namespace weir::proxy {

class Http1Session final : public Session, private Deferred {
  public:
    Http1Session(const HttpProtocol &protocol, Client &client, Channel &channel, Node &first);
    ~Http1Session() override;

    void on_input() override { advance(); }
    void on_input_end() override;
    void on_closed() override;
    void on_drained() override;
    Bypass bypass() override;
    void on_bypassed(size_t size) override;

    void drain() override;
    Waiting waiting() const override;
    size_t memory() const override;
    bool has_all_input() const override;
    bool is_tunnel() const override;

  private:
    class Turn;

    void run_deferred() override { advance(); }
    void advance();
    bool read_head();
    bool is_http2();
    bool may_start(const Turn &turn);
    void start_turn(std::unique_ptr<Turn> turn);
    bool read_body();
    void refuse(unsigned status);
    void stop_reading();
    void pass_replies();
    void close(bool is_orderly);
    Time deadline() const;
    void on_timeout();

    const HttpProtocol &_protocol;
    Client &_client;
    Channel &_channel;
    Node &_first;
    std::string _address;
    Timer _timer;
    HeadScanner _scanner;
    /// The requests that have started and whose replies are not all in the output. It owns them.
    List<Turn> _turns;
    /// A request whose head has been read, and that must wait for those before it.
    std::unique_ptr<Turn> _next;
    /// The request whose body is arriving.
    Turn *_sending = nullptr;
    /// When the wait for the rest of a head began.
    Time _head_since;
    unsigned _turn_count = 0;
    bool _is_new = true;
    bool _takes_requests = true;
    bool _is_paused = false;
    bool _is_at_limit = false;
    bool _has_input_ended = false;
    bool _is_closed = false;
};

/// One request of the connection, and its reply.
class Http1Session::Turn final : public Retirable, private Requester {
  public:
    explicit Turn(Http1Session &session);

    /// Whether it changes nothing and is complete, so that it may run beside others.
    bool is_independent() const { return _is_independent; }
    /// Throws `HttpError`.
    void parse(std::string_view head);
    void invite_body();
    bool is_first() const { return _session._turns.front() == this; }

    Exchange exchange;
    HttpRequest request;
    ListHook<Turn> hook{this};
    ReplyForm form;
    BodyReader reader;
    BodyWriter writer;
    /// The reply, for as long as an earlier one is not complete.
    Slices held;
    bool is_answered = false;
    bool is_tunnel = false;
    bool offers_upgrade = false;
    /// The client itself said that it sends no further request.
    bool is_last_word = false;

  private:
    Slices &output() { return is_first() ? _session._channel.output : held; }
    void flush();
    void blame(const HttpError &error);

    void on_interim(const Head &head) override;
    void on_reply(Slices &body, bool last) override;
    void on_reply_body(Slices &body, bool last) override;
    void on_done() override;
    size_t reply_backlog() const override;
    void resume_request() override;
    const Exchange *awaited() const override;
    Channel *reply_bypass() override;
    void on_reply_bypassed(size_t size) override { writer.skip(size); }

    Http1Session &_session;
    bool _is_independent = false;
    bool _expects_continue = false;
};

} // namespace weir::proxy
