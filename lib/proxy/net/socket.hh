// A TCP connection with or without TLS, or one end of a pair of local sockets.
#pragma once

#include "proxy/core/channel.hh"
#include "proxy/net/loop.hh"
#include "proxy/net/path_meter.hh"
#include "proxy/net/tls_layer.hh"

namespace weir::proxy {

/// It is watched by edges, so a request costs no call to change the watch, and no read that only
/// finds the socket empty.
class Socket : public Channel, private Watcher, private Deferred {
  public:
    /// Another process has opened the last two, and may still hold them: a client's socket that a
    /// program has handed over, and the end of a pair that leads to that program.
    enum class Origin : uint8_t { accepted, connecting, handed_over, paired };

    Socket(Loop &loop, File file, Origin origin);
    ~Socket() override;

    /// From now on the bytes are TLS, including those that wait in `input`. Those that wait in
    /// `output` are sent as they are.
    void start_tls(std::unique_ptr<TlsLayer> layer);
    /// Makes it close with this `errno`.
    void fail(int error);

    void flush() final;
    bool will_flush() const final { return _wants_write; }
    void set_reading(bool is_reading) final;
    void end_output() final;
    void close(bool lingers) final;
    void reset() final;

    size_t backlog() const final { return output.size() + (_tls ? _tls->sending.size() : 0); }
    size_t memory() const final;
    size_t high_water() const final { return is_paced() ? portion() : memory::high_water(); }
    const Path &path() final;
    void begin_pacing() final;
    void end_pacing() final;
    size_t portion() const final { return is_paced() ? _pacing->portion : first_portion; }
    std::string_view negotiated_protocol() const final;
    bool has_unproven_end() const final { return _tls && !_has_tls_ended; }
    bool has_hung_up() const final { return _has_hung_up; }
    std::string failure() const final;

  protected:
    /// How long the peer may leave output unread.
    virtual Time stall_timeout() const { return 60 * second; }
    virtual void on_stall() {}
    virtual void before_send() {}
    virtual void before_close() {}
    /// Whether the end of the output must be a reset, once the peer has all that came before it.
    virtual bool ends_abortively() { return false; }
    /// It follows the receiver's `on_closed`.
    virtual void on_gone() {}
    /// The TCP socket that leads to the peer.
    virtual const File &tcp_socket() const { return _file; }
    bool has_failed_handshake() const;
    bool is_closing() const { return _state > State::open; }

  private:
    enum class State : uint8_t { connecting, open, closing, lingering, resetting, closed };

    /// It is made when the peer is first waited for, to read or to close.
    struct Watchdog {
        Timer timer;
        uint64_t unread = 0;
        unsigned quiet_checks = 0;
    };

    /// It is made when a stage first asks for the path or has a queue.
    struct Pacing {
        Timer hold_timer;
        PathMeter meter{};
        Path path{};
        Time measured_at = never;
        size_t portion = first_portion;
        /// The exchanges that have called `begin_pacing`.
        unsigned users = 0;
    };

    bool is_paced() const { return _pacing && _pacing->users != 0; }
    size_t wanted_portion();
    void adjust_portion();
    bool holds_back();
    void set_low_mark(size_t size);
    void watch(bool needs_output);
    void watch_if_needed();
    Watchdog &watchdog();
    uint32_t read_ahead(uint32_t events) final;
    void on_events(uint32_t events) final;
    void run_deferred() final;
    void finish_connecting(uint32_t events);
    void read();
    bool read_once();
    void show_input();
    bool splice_once();
    void take_input();
    void end_input();
    void write();
    bool send(Slices &bytes, bool has_more);
    void finish_output();
    void set_blocked(bool is_blocked);
    void limit_kernel_queue();
    void on_blocked();
    void check_progress();
    void reset_once_delivered();
    void finish();
    void let_go();

    Loop &_loop;
    std::unique_ptr<TlsLayer> _tls;
    std::unique_ptr<Watchdog> _watchdog;
    std::unique_ptr<Pacing> _pacing;
    Time _read_at = 0;
    File _file;
    int _error = 0;
    State _state;
    Origin _origin;
    bool _is_accepted;
    bool _is_watched = false;
    bool _is_output_watched = false;
    bool _is_readable = false;
    /// An end, an error or urgent data is waiting, so a short read does not mean an empty socket.
    bool _reads_until_empty = false;
    bool _is_reading = true;
    bool _has_unseen_input = false;
    /// The last read filled its buffer, so a large body is arriving.
    bool _is_bulk = false;
    bool _expects_splice = false;
    bool _has_taken_splice = false;
    bool _has_input_ended = false;
    bool _has_tls_ended = false;
    bool _is_blocked = false;
    bool _has_low_mark = false;
    bool _wants_write = false;
    bool _wants_end = false;
    bool _has_output_ended = false;
    bool _lingers = false;
    bool _is_reset = false;
    bool _has_hung_up = false;
};

} // namespace weir::proxy
