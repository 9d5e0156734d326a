// A connection to a server, and the requests that wait for their replies on it.
#pragma once

#include "proxy/pool/forward.hh"

namespace weir::proxy {

/// It owns itself, and is retired when it closes. Each protocol derives its own codec from it.
class ServerLink : public Receiver, public Retirable {
  public:
    /// If a client has this much unread on a shared connection, the requests behind its own move to
    /// another connection.
    static constexpr size_t max_shared_backlog = mebibyte;

    /// Throws `std::system_error`.
    static ServerLink &open(Exchange &x, std::shared_ptr<Backend> backend, bool is_private);
    /// A connection of the client's own that can take the request, or null. If `server` is not
    /// empty, it must lead there.
    static ServerLink *private_link(Exchange &x, const PoolLane &pool, std::string_view server);

    /// Shows the program the end of the client's input, once the last request has been sent. The
    /// program then decides whether its client has left, as it does without a module.
    static void pass_end_to_program(Client &client);

    explicit ServerLink(std::shared_ptr<Backend> backend);

    const std::shared_ptr<Backend> &backend() const { return _backend; }
    bool speaks(const Exchange &x) const { return _protocol->kind() == x.protocol().kind(); }
    bool is_connected() const { return _is_connected; }
    bool will_write() const { return !_is_connected || _channel->will_flush(); }
    Time idle_time() const { return lane().now() - _channel->active_at; }
    size_t backlog() const { return _channel->backlog(); }

    void send(Forward &forward, Slices &body);
    void send_body(Forward &forward, Slices &body);
    /// Nobody wants the reply to this request any more.
    void abandon(Forward &forward);
    void resume_reading();
    virtual Channel *request_bypass() { return nullptr; }
    virtual void on_request_bypassed(size_t /*size*/) {}
    /// The requests that it still has are sent elsewhere, if they can be.
    void close() { close(Forward::Failure::unread); }

  protected:
    struct Request {
        Forward *forward; ///< null once it is abandoned
        /// What the codec must remember of the request, such as its ID.
        uint64_t tag;
    };

    /// These two throw if a stage has made the request inconsistent. The first returns the tag.
    virtual uint64_t write_head(Exchange &x) = 0;
    virtual void write_body(Slices &body, bool last) = 0;
    /// Reads replies from the input. It throws if they are malformed.
    virtual void read() = 0;
    /// Returns whether the end of the input was the end of a reply.
    virtual bool read_end() { return false; }
    /// Whether a byte of the next reply has arrived.
    virtual bool has_partial_reply() const = 0;
    /// Whether either end may be silent for long, as in a relay.
    virtual bool is_tunnel() const { return false; }
    /// Whether a private connection may have several requests at once, and so holds a session.
    virtual bool multiplexes() const { return false; }

    Lane &lane() const { return _backend->pool.lane; }
    Channel &channel() const { return *_channel; }
    /// A program's own timeouts apply to such a connection, and it cannot be opened again.
    bool leads_to_program() const { return _owner && _backend->pool.settings.is_program; }
    bool is_closed() const { return _is_closed; }
    /// The exchange of the oldest request, or null if there is none or it was abandoned.
    Exchange *front_exchange() const;
    /// Gives bytes of the oldest request's reply to its exchange.
    void deliver(Slices &body);
    /// Starts the reply to the oldest request, whose head has been set.
    void start_reply();
    /// Gives the end of its reply to the request at this place, and starts the reply if need be.
    void finish_reply(size_t place, Slices &body, bool starts);
    /// The connection takes no request after those that it has answered.
    void end_after_reply();
    void close(Forward::Failure failure);

    /// Files the connection by what it can take now, and sets its timer.
    void update();

    std::vector<Request> _requests;

  private:
    struct OwnLinks;

    void on_connected() final;
    void on_input() final;
    void on_input_end() final;
    void on_drained() final;
    void on_closed() final;
    void on_timeout();
    void lose(const std::string &reason);
    template <typename Write>
    void write(Forward &forward, Write write);
    void complete(size_t place);
    void pause_if_full();
    bool may_be_deadlocked() const;

    std::shared_ptr<Backend> _backend;
    std::shared_ptr<const Protocol> _protocol;
    std::unique_ptr<Channel> _channel;
    Timer _timer;
    ListHook<ServerLink> _pool_hook{this};
    /// It is in one of the backend's lists, or in its client's if it is private.
    ListHook<ServerLink> _place_hook{this};
    ListHook<ServerLink> _idle_private_hook{this};
    Client *_owner = nullptr;
    uint64_t _replies = 0;
    uint64_t _discarded = 0;
    bool _is_connected = false;
    bool _is_ending = false;
    bool _has_passed_end = false;
    bool _is_paused = false;
    bool _is_closed = false;
    /// The oldest request has its whole reply, but is still being written.
    bool _is_answered_early = false;
};

} // namespace weir::proxy
