// Speaks HTTP/2 to a client. nghttp2 reads and writes the frames, and each stream is an exchange.
#pragma once

#include <nghttp2/nghttp2.h>

#include "proxy/http/protocol.hh"

namespace weir::proxy {

class Http2Session final : public Session {
  public:
    Http2Session(const HttpProtocol &protocol, Client &client, Channel &channel, Node &first);
    ~Http2Session() override;

    void on_input() override;
    void on_input_end() override;
    void on_closed() override { close(); }
    void before_write() override;
    void on_drained() override;

    void drain() override;
    Waiting waiting() const override;
    size_t memory() const override;

  private:
    class Stream;
    struct Callbacks;

    Stream *find(int32_t id) const;
    ssize_t read_frames();
    bool admit_frame();
    bool misuses_closed_stream(const nghttp2_frame_hd &header);
    /// Returns whether the client may still send frames that ask for nothing.
    bool charge();
    void close();
    void on_timer();
    void set_timer();

    const HttpProtocol &_protocol;
    Client &_client;
    Channel &_channel;
    Node &_first;
    std::string _address;
    nghttp2_session *_session = nullptr;
    size_t _library_memory = 0;
    /// It owns them.
    List<Stream> _streams;
    /// The streams that have received something which their exchanges have not been given yet.
    List<Stream> _with_news;
    /// The bytes of the preface, or of the present frame, that have not been read.
    size_t _frame_left = NGHTTP2_CLIENT_MAGIC_LEN;
    int32_t _highest_id = 0;
    /// The two streams between which the client last skipped some, and those that it ended last.
    std::pair<int32_t, int32_t> _skipped_ids{};
    std::array<int32_t, 16> _ended_ids{};
    size_t _ended_count = 0;
    /// Each finished reply adds a token, and each frame that brings no request or data takes one.
    Allowance _useless_frames{1000, 50};
    Timer _timer;
    Time _idle_since;
    /// When the GOAWAY that names the last stream is due.
    Time _goaway_at = never;
    bool _is_draining = false;
    bool _is_flooded = false;
    bool _has_more_to_write = false;
    bool _has_input_ended = false;
    bool _is_closed = false;
};

class Http2Session::Stream final : public Retirable, private Requester {
  public:
    Stream(Http2Session &session, int32_t id);

    /// These are called from within nghttp2, and only take note.
    void on_field(std::string_view name, std::string_view value);
    void on_data(std::string_view bytes);
    void on_frame(bool is_head, bool is_last);
    void on_sent_end();
    void on_close();
    /// Gives the exchange what has arrived.
    void pass_news();
    /// Ends the stream if it has waited too long for the client.
    void check_progress();

    /// The two halves of nghttp2's way of sending a DATA frame without copying it.
    ssize_t measure_data(size_t room, uint32_t &flags);
    void move_data(size_t size);

    bool awaits_client() const;
    size_t memory() const { return _exchange.memory() + _incoming.size() + _outgoing.size(); }

    ListHook<Stream> hook{this};
    /// It has been counted as malformed.
    bool is_counted = false;

  private:
    void take_field(std::string_view name, std::string_view value);
    void start();
    void reset(uint32_t code);
    template <typename Submit>
    void submit(const HttpReply *reply, const Headers &headers, Submit submit);

    void on_interim(const Head &head) override;
    void on_reply(Slices &body, bool last) override;
    void on_reply_body(Slices &body, bool last) override;
    void on_done() override;
    size_t reply_backlog() const override { return _outgoing.size(); }
    void resume_request() override;

    Http2Session &_session;
    const int32_t _id;
    Exchange _exchange;
    HttpRequest _request;
    ListHook<Stream> _news_hook{this};
    std::string _cookies;
    std::string_view _path;
    Slices _incoming;
    Slices _outgoing;
    Time _active_at;
    /// The bytes whose share of the stream's window the client has not been given back.
    size_t _unconsumed = 0;
    size_t _head_size = 0;
    unsigned _field_count = 0;
    std::optional<HttpError> _fault;
    bool _has_head = false;
    bool _is_started = false;
    bool _is_head_request = false;
    bool _expects_continue = false;
    bool _has_request_ended = false;
    bool _is_paused = false;
    bool _sends_body = false;
    bool _has_reply_ended = false;
    bool _has_sent_end = false;
    bool _is_closed = false;
};

} // namespace weir::proxy
