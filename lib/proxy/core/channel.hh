// A connection as a protocol sees it: two queues of bytes, and no socket.
#pragma once

#include "proxy/core/memory.hh"
#include "proxy/core/scheduler.hh"
#include "weir/queue.hh"

namespace weir::proxy {

class Channel;

/// The protocol that reads a channel.
class Receiver {
  public:
    /// There are new bytes in `Channel::input`. Those that it leaves there are kept.
    virtual void on_input() = 0;
    /// The peer has ended its direction in an orderly way.
    virtual void on_input_end() = 0;
    /// This is the last call, and follows `close` and `reset` too.
    virtual void on_closed() = 0;
    /// An outgoing connection is ready, after any TLS handshake.
    virtual void on_connected() {}
    /// The last chance to add to `Channel::output` before it is written.
    virtual void before_write() {}
    /// Bytes have been written, and few are left.
    virtual void on_drained() {}

    struct Bypass {
        Channel *target = nullptr;
        uint64_t size = 0;
    };
    /// Where the next bytes of a large body may go without being read, and how many of them.
    virtual Bypass bypass() { return {}; }
    virtual void on_bypassed(size_t /*size*/) {}

  protected:
    ~Receiver() = default;
};

/// Speaks a protocol with a client, and starts an exchange for each request.
class Session : public Receiver, public Retirable {
  public:
    /// What the connection waits for, in the order in which connections are closed at a limit.
    enum class Waiting : uint8_t { next_request, client, server };

    /// The connection is admitted, and the session is its receiver.
    virtual void start() {}
    /// Closes the connection as soon as no request is lost by that.
    virtual void drain() = 0;
    virtual Waiting waiting() const = 0;
    virtual size_t memory() const = 0;
    /// Whether it will read nothing more from the client.
    virtual bool has_all_input() const { return false; }
    /// Whether it only relays bytes, so that either end may pause for long.
    virtual bool is_tunnel() const { return false; }

  protected:
    /// A client may have sent a request just before a drain. An idle connection stays open for this
    /// long, so that such a request is still answered.
    static constexpr Time drain_grace = second;
};

/// No method but `hand_to` calls the receiver back before it returns.
class Channel : public Retirable {
  public:
    static constexpr size_t first_portion = 16 << 10;
    static constexpr Path unknown_path{};

    /// Has `output` written at the end of the round.
    virtual void flush() = 0;
    /// Whether that will happen in this round anyway.
    virtual bool will_flush() const { return false; }
    virtual void set_reading(bool is_reading) = 0;
    /// Ends this direction once `output` is written.
    virtual void end_output() = 0;
    /// Closes once `output` is written. If the peer may still be sending, `lingers` must be set, or
    /// the kernel could answer with a reset that destroys the last bytes.
    virtual void close(bool lingers) = 0;
    /// Closes at once, so that the peer sees an error.
    virtual void reset() = 0;

    /// The bytes that wait to be written.
    virtual size_t backlog() const { return output.size(); }
    virtual size_t memory() const { return input.size() + backlog(); }
    /// The backlog at which a protocol stops adding to `output`. `on_drained` comes at a quarter.
    virtual size_t high_water() const { return memory::high_water(); }

    virtual const Path &path() { return unknown_path; }
    /// Between these two, the channel and the kernel each hold only about one `portion` that is
    /// unsent, so that the rest stays in the stages' queues. Calls may nest.
    virtual void begin_pacing() {}
    virtual void end_pacing() {}
    virtual size_t portion() const { return first_portion; }

    /// The protocol that TLS has negotiated, such as `h2`.
    virtual std::string_view negotiated_protocol() const { return {}; }
    /// Whether the input ended without TLS's closing alert, so that anyone could have cut it.
    virtual bool has_unproven_end() const { return false; }
    /// Whether the peer has closed both directions. Only a pair of local sockets can tell.
    virtual bool has_hung_up() const { return false; }
    /// Why it broke, for a message.
    virtual std::string failure() const { return {}; }

    /// Gives the connection to another session, which is shown any input that is waiting.
    void hand_to(std::unique_ptr<Session> next, Scheduler &scheduler) {
        if (session)
            scheduler.retire(std::move(session));
        session = std::move(next);
        receiver = session.get();
        if (!input.empty())
            receiver->on_input();
    }

    Receiver *receiver = nullptr;
    /// The receiver of a client's connection.
    std::unique_ptr<Session> session;
    Slices input;
    Slices output;
    /// When bytes last moved in either direction.
    Time active_at = 0;
};

} // namespace weir::proxy
