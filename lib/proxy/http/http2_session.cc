#include "proxy/http/http2_session.hh"

#include <malloc.h>

#include "base/ascii.hh"
#include "proxy/core/memory.hh"
#include "weir/byte_reader.hh"

namespace weir::proxy {
namespace {

constexpr int32_t stream_window = 256 << 10;
constexpr int32_t connection_window = 4 << 20;
/// Any reply head that a server may send fits, with what HPACK adds to each field.
constexpr size_t max_sent_head = 128 << 10;
constexpr size_t frame_header_size = 9;

std::string_view text_of(const uint8_t *bytes, size_t size) {
    return Bytes{bytes, size}.text();
}

} // namespace

/// What nghttp2 calls.
struct Http2Session::Callbacks {
    static Http2Session &of(void *self) { return *static_cast<Http2Session *>(self); }
    static bool begins_request(const nghttp2_frame &frame) {
        return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
    }
    static bool ends_stream(const nghttp2_frame &frame) {
        return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
               (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    }

    static int begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *self) {
        if (begins_request(*frame))
            nghttp2_session_set_stream_user_data(session, frame->hd.stream_id,
                                                 new Stream(of(self), frame->hd.stream_id));
        return 0;
    }
    static int header(nghttp2_session *, const nghttp2_frame *frame, const uint8_t *name,
                      size_t name_size, const uint8_t *value, size_t value_size, uint8_t,
                      void *self) {
        if (Stream *stream = begins_request(*frame) ? of(self).find(frame->hd.stream_id) : nullptr)
            stream->on_field(text_of(name, name_size), text_of(value, value_size));
        return 0;
    }
    static int data(nghttp2_session *session, uint8_t, int32_t id, const uint8_t *bytes,
                    size_t size, void *self) {
        // Only a stream's own window is withheld, so that a slow upload does not hold up the others.
        nghttp2_session_consume_connection(session, size);
        if (Stream *stream = of(self).find(id))
            stream->on_data(text_of(bytes, size));
        return 0;
    }
    static int frame_received(nghttp2_session *, const nghttp2_frame *frame, void *self) {
        if (ends_stream(*frame) || frame->hd.type == NGHTTP2_RST_STREAM)
            of(self)._ended_ids[of(self)._ended_count++ % of(self)._ended_ids.size()] =
                frame->hd.stream_id;
        const bool has_news = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
        if (Stream *stream = has_news ? of(self).find(frame->hd.stream_id) : nullptr)
            stream->on_frame(begins_request(*frame), ends_stream(*frame));
        return 0;
    }
    static int invalid_frame(nghttp2_session *session, const nghttp2_frame *frame, int error,
                             void *self) {
        const bool is_beyond_limit =
            error == NGHTTP2_ERR_REFUSED_STREAM ||
            (frame->hd.type == NGHTTP2_HEADERS &&
             !nghttp2_session_find_stream(session, frame->hd.stream_id) &&
             of(self)._streams.members().size() >= of(self)._protocol.settings.max_streams);
        of(self)._client.lane.count(is_beyond_limit ? Count::refused_streams : Count::malformed);
        if (Stream *stream = of(self).find(frame->hd.stream_id))
            stream->is_counted = true;
        return 0;
    }
    static int frame_sent(nghttp2_session *, const nghttp2_frame *frame, void *self) {
        if (Stream *stream = ends_stream(*frame) ? of(self).find(frame->hd.stream_id) : nullptr) {
            of(self)._useless_frames.add(1);
            stream->on_sent_end();
        }
        // nghttp2 reports a body of the wrong length only by this reset.
        if (frame->hd.type == NGHTTP2_RST_STREAM &&
            frame->rst_stream.error_code == NGHTTP2_PROTOCOL_ERROR)
            if (const Stream *stream = of(self).find(frame->hd.stream_id);
                stream && !stream->is_counted)
                of(self)._client.lane.count(Count::malformed);
        // A client can make the proxy reset its streams as cheaply as it can reset them itself.
        if (frame->hd.type == NGHTTP2_RST_STREAM &&
            frame->rst_stream.error_code != NGHTTP2_NO_ERROR &&
            frame->rst_stream.error_code != NGHTTP2_INTERNAL_ERROR)
            of(self).charge();
        return 0;
    }
    static int frame_not_sent(nghttp2_session *session, const nghttp2_frame *frame, int,
                              void *self) {
        if (frame->hd.type == NGHTTP2_HEADERS && of(self).find(frame->hd.stream_id))
            nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR);
        return 0;
    }
    static int send_data(nghttp2_session *, nghttp2_frame *, const uint8_t *header, size_t size,
                         nghttp2_data_source *source, void *self) {
        Channel &channel = of(self)._channel;
        channel.output.append(text_of(header, frame_header_size));
        static_cast<Stream *>(source->ptr)->move_data(size);
        return channel.backlog() < memory::high_water() ? 0 : NGHTTP2_ERR_PAUSE;
    }
    static int stream_closed(nghttp2_session *, int32_t id, uint32_t, void *self) {
        if (Stream *stream = of(self).find(id))
            stream->on_close();
        return 0;
    }

    static void *count(void *address, int64_t sign, void *self) {
        const int64_t size = sign * static_cast<int64_t>(malloc_usable_size(address));
        of(self)._library_memory += size;
        memory::add(size);
        return address;
    }
    static nghttp2_mem counted_memory(Http2Session &session) {
        return {&session, [](size_t size, void *self) { return count(malloc(size), 1, self); },
                [](void *address, void *self) { free(count(address, -1, self)); },
                [](size_t members, size_t size, void *self) {
                    return count(calloc(members, size), 1, self);
                },
                [](void *address, size_t size, void *self) {
                    return count(realloc(count(address, -1, self), size), 1, self);
                }};
    }

    Callbacks() {
        if (nghttp2_session_callbacks_new(&table) != 0 || nghttp2_option_new(&options) != 0)
            throw std::bad_alloc();
        nghttp2_session_callbacks_set_on_begin_headers_callback(table, begin_headers);
        nghttp2_session_callbacks_set_on_header_callback(table, header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(table, frame_received);
        nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(table, invalid_frame);
        nghttp2_session_callbacks_set_on_frame_send_callback(table, frame_sent);
        nghttp2_session_callbacks_set_on_frame_not_send_callback(table, frame_not_sent);
        nghttp2_session_callbacks_set_send_data_callback(table, send_data);
        nghttp2_session_callbacks_set_on_stream_close_callback(table, stream_closed);
        nghttp2_option_set_no_auto_window_update(options, 1);
        nghttp2_option_set_no_closed_streams(options, 1);
        nghttp2_option_set_max_send_header_block_length(options, max_sent_head);
    }
    Callbacks(const Callbacks &) = delete;
    Callbacks &operator=(const Callbacks &) = delete;
    ~Callbacks() {
        nghttp2_session_callbacks_del(table);
        nghttp2_option_del(options);
    }

    nghttp2_session_callbacks *table = nullptr;
    nghttp2_option *options = nullptr;
};

std::unique_ptr<Session> make_http2_session(const HttpProtocol &protocol, Client &client,
                                            Channel &channel, Node &first) {
    return std::make_unique<Http2Session>(protocol, client, channel, first);
}

Http2Session::Http2Session(const HttpProtocol &protocol, Client &client, Channel &channel,
                           Node &first)
    : _protocol(protocol), _client(client), _channel(channel), _first(first),
      _address(address_text(client.peer.address_bytes())),
      _timer(client.lane.scheduler, [this] { on_timer(); }), _idle_since(client.lane.now()) {
    static const Callbacks callbacks;
    nghttp2_mem allocator = Callbacks::counted_memory(*this);
    if (nghttp2_session_server_new3(&_session, callbacks.table, this, callbacks.options,
                                    &allocator))
        throw std::bad_alloc();
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, protocol.settings.max_streams},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, static_cast<uint32_t>(protocol.settings.max_head)}};
    nghttp2_submit_settings(_session, 0, settings, std::size(settings));
    nghttp2_session_set_local_window_size(_session, 0, 0, connection_window);
    if (client.is_draining)
        drain();
    set_timer();
}

Http2Session::~Http2Session() {
    for (const Stream *stream : _streams.members())
        delete stream;
    nghttp2_session_del(_session);
}

Http2Session::Stream *Http2Session::find(int32_t id) const {
    return static_cast<Stream *>(nghttp2_session_get_stream_user_data(_session, id));
}

/// nghttp2 ignores all frames on a closed stream, since it may have reset the stream itself. But a
/// client has no such excuse on a stream that it has ended or skipped.
bool Http2Session::misuses_closed_stream(const nghttp2_frame_hd &header) {
    const int32_t id = header.stream_id;
    if ((header.type != NGHTTP2_HEADERS && header.type != NGHTTP2_DATA) || id == 0)
        return false;
    if (id <= _highest_id)
        return !find(id) && ((id > _skipped_ids.first && id < _skipped_ids.second) ||
                             std::count(_ended_ids.begin(), _ended_ids.end(), id) != 0);
    if (id - _highest_id > 2)
        _skipped_ids = {_highest_id, id};
    _highest_id = id;
    return false;
}

bool Http2Session::charge() {
    _is_flooded |= !_useless_frames.take(_client.lane.now());
    return !_is_flooded;
}

/// Judges the frame at the front of the input by its header. nghttp2 does not show the frames that it
/// ignores, and those must count too.
bool Http2Session::admit_frame() {
    std::array<char, frame_header_size> bytes{};
    _channel.input.copy_to(bytes.data(), bytes.size());
    FieldReader reader(ascii::bytes_of({bytes.data(), bytes.size()}));
    nghttp2_frame_hd header{};
    header.length = reader.number(3);
    header.type = reader.number(1);
    header.flags = reader.number(1);
    header.stream_id = static_cast<int32_t>(reader.number(4) & INT32_MAX);
    _frame_left = frame_header_size + header.length;
    const bool has_end = (header.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    const bool is_useful = header.type == NGHTTP2_HEADERS || header.type == NGHTTP2_WINDOW_UPDATE ||
                           (header.type == NGHTTP2_DATA && (header.length != 0 || has_end));
    return !misuses_closed_stream(header) && (is_useful || charge());
}

/// Returns 0, or an error of nghttp2.
ssize_t Http2Session::read_frames() {
    for (Slices &input = _channel.input;
         input.size() >= (_frame_left == 0 ? frame_header_size : 1);) {
        if (_is_flooded || (_frame_left == 0 && !admit_frame()))
            return NGHTTP2_ERR_PROTO;
        const Bytes part = ascii::bytes_of(input.front().substr(0, _frame_left));
        if (const ssize_t result = nghttp2_session_mem_recv(_session, part.data, part.size);
            result < 0)
            return result;
        _frame_left -= part.size;
        input.drop(part.size);
    }
    return 0;
}

void Http2Session::on_input() {
    const ssize_t result = read_frames();
    _is_flooded |= result == NGHTTP2_ERR_FLOODED;
    if (result < 0 || _is_flooded) {
        _client.lane.count(_is_flooded ? Count::floods : Count::malformed);
        nghttp2_session_terminate_session(_session, _is_flooded ? NGHTTP2_ENHANCE_YOUR_CALM
                                                                : NGHTTP2_PROTOCOL_ERROR);
        before_write();
        return close();
    }
    // A stream starts only now, so one that the same bytes have reset costs no server anything.
    while (Stream *stream = _with_news.pop_front())
        stream->pass_news();
    if (nghttp2_session_want_write(_session) || !nghttp2_session_want_read(_session))
        _channel.flush();
    set_timer();
}

void Http2Session::on_input_end() {
    _has_input_ended = true;
    _channel.flush();
}

void Http2Session::before_write() {
    if (_is_closed)
        return;
    ssize_t size = 0;
    const uint8_t *bytes = nullptr;
    while (_channel.backlog() < _channel.high_water() &&
           (size = nghttp2_session_mem_send(_session, &bytes)) > 0)
        _channel.output.append(text_of(bytes, size));
    _has_more_to_write = _channel.backlog() >= _channel.high_water();
    const bool is_over =
        (!nghttp2_session_want_read(_session) || (_has_input_ended && _streams.empty())) &&
        !nghttp2_session_want_write(_session);
    if (size < 0 || is_over)
        close();
}

void Http2Session::on_drained() {
    if (std::exchange(_has_more_to_write, false))
        _channel.flush();
}

void Http2Session::close() {
    if (std::exchange(_is_closed, true))
        return;
    _timer.cancel();
    _channel.close(true);
    while (Stream *stream = _streams.front())
        stream->on_close();
}

/// The first GOAWAY asks for no new streams. The second names the last one, once those that were
/// already on their way have arrived.
void Http2Session::drain() {
    if (_is_closed || std::exchange(_is_draining, true))
        return;
    nghttp2_submit_shutdown_notice(_session);
    _channel.flush();
    _goaway_at = _client.lane.now() + drain_grace;
    _timer.set(_goaway_at);
}

void Http2Session::set_timer() {
    const ClientLimits &limits = _client.limits;
    if (!_is_closed && !_timer.is_set())
        _timer.set_after(
            std::min({limits.head_timeout, limits.stall_timeout, limits.idle_timeout}) / 4);
}

void Http2Session::on_timer() {
    const Time now = _client.lane.now();
    for (Stream *stream : _streams.members())
        stream->check_progress();
    const bool is_idle = _streams.empty() && now - _idle_since >= _client.limits.idle_timeout;
    if (is_idle)
        _client.lane.count(Count::idle_timeouts);
    if (_is_closed)
        return;
    if (is_idle || now >= _goaway_at) {
        _goaway_at = never;
        nghttp2_submit_goaway(_session, 0, nghttp2_session_get_last_proc_stream_id(_session),
                              NGHTTP2_NO_ERROR, nullptr, 0);
        _channel.flush();
    }
    if (is_idle) {
        before_write();
        return close();
    }
    set_timer();
}

Session::Waiting Http2Session::waiting() const {
    for (const Stream *stream = _streams.front(); stream; stream = stream->hook.next())
        if (!stream->awaits_client())
            return Waiting::server;
    return _streams.empty() ? Waiting::next_request : Waiting::client;
}

size_t Http2Session::memory() const {
    size_t size = _library_memory;
    for (const Stream *stream = _streams.front(); stream; stream = stream->hook.next())
        size += stream->memory();
    return size;
}

} // namespace weir::proxy
