// Turns one HTTP/2 stream into an exchange.
#include <fmt/format.h>

#include "proxy/http/head_writer.hh"
#include "proxy/http/http2_session.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

nghttp2_nv pair_of(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
        return const_cast<uint8_t *>(ascii::bytes_of(text).data);
    };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

} // namespace

Http2Session::Stream::Stream(Http2Session &session, int32_t id)
    : _session(session), _id(id), _exchange(session._client, *this, session._protocol),
      _request(_exchange), _active_at(session._client.lane.now()) {
    _request.version = 20;
    _exchange.set_head(Direction::request, &_request);
    session._streams.push_back(hook);
}

void Http2Session::Stream::on_field(std::string_view name, std::string_view value) {
    if (_fault)
        return;
    const HttpSettings &settings = _session._protocol.settings;
    // Browsers send each cookie as a field of its own.
    _field_count += name.front() != ':' && name != "cookie";
    _head_size += name.size() + value.size() + 4;
    try {
        if (_head_size > settings.max_head || _field_count > settings.max_fields)
            throw HttpError("the head is too large", 431);
        take_field(name, value);
    } catch (const HttpError &error) {
        _fault = error;
    }
}

/// nghttp2 has checked the order of the fields, and that the required ones are there once.
void Http2Session::Stream::take_field(std::string_view name, std::string_view value) {
    const OwnField own = own_field(name);
    if (name == ":method") {
        _request.set_method(value);
    } else if (name == ":path") {
        _path = _exchange.keep(value);
    } else if (name == ":authority" || own == OwnField::host) {
        if (!_request.host().empty() && !ascii::same(_request.host(), value))
            throw HttpError("Host differs from :authority");
        _request.set_host(value);
    } else if (name == "cookie") {
        if (!is_field_value(value))
            throw HttpError("a cookie has a control byte");
        _cookies.append(_cookies.empty() ? "" : "; ").append(value);
    } else if (own == OwnField::content_length) {
        _request.length = decimal(value);
    } else if (own == OwnField::expect) {
        _expects_continue = ascii::same(value, "100-continue");
    } else if (own == OwnField::none && name.front() != ':') {
        _request.headers.add(name, value);
    }
}

void Http2Session::Stream::on_data(std::string_view bytes) {
    _incoming.append(bytes);
    _unconsumed += bytes.size();
    on_frame(false, false);
}

void Http2Session::Stream::on_frame(bool is_head, bool is_last) {
    if (is_head)
        _request.has_body = !is_last || _request.length;
    _has_head |= is_head;
    _has_request_ended |= is_last;
    _active_at = _session._client.lane.now();
    if (_has_head && !_news_hook.is_linked())
        _session._with_news.push_back(_news_hook);
}

void Http2Session::Stream::pass_news() {
    const bool is_first = !std::exchange(_is_started, true);
    if (is_first && _request.has_body && _has_request_ended)
        _request.length = _incoming.size();
    _exchange.receive(Direction::request, _incoming, _has_request_ended);
    if (is_first)
        start();
    if (!_has_request_ended && !(_is_paused = _exchange.must_pause(Direction::request)))
        resume_request();
}

void Http2Session::Stream::start() {
    _is_head_request = _request.method() == "HEAD";
    try {
        if (_fault)
            throw HttpError(*_fault);
        _request.set_target(_path);
    } catch (const HttpError &error) {
        count_refusal(_session._client.lane, error);
        _session.charge();
        return _exchange.refuse(error.status);
    }
    if (!_cookies.empty())
        _request.headers.add("cookie", std::exchange(_cookies, {}));
    // Servers of HTTP/1 want a length with these methods, even if there is no body.
    if (!_request.has_body && (_request.method() == "POST" || _request.method() == "PUT"))
        _request.length = 0;
    _session._protocol.admit(_exchange, _request, _session._address);
    _exchange.start(_session._first);
    if (_expects_continue && !_has_request_ended && !_exchange.has_replied() &&
        !_exchange.is_done())
        on_interim(HttpReply(_exchange, 100));
}

void Http2Session::Stream::resume_request() {
    _is_paused = false;
    if (_is_closed || _unconsumed == 0)
        return;
    _active_at = _session._client.lane.now();
    nghttp2_session_consume_stream(_session._session, _id, std::exchange(_unconsumed, 0));
    _session._channel.flush();
}

/// Has `submit` give nghttp2 the fields, after the status and the length of `reply` if there is one.
template <typename Submit>
void Http2Session::Stream::submit(const HttpReply *reply, const Headers &headers, Submit submit) {
    std::pmr::vector<nghttp2_nv> pairs(&_exchange.arena());
    pairs.reserve(headers.size() + 2);
    const fmt::format_int status(reply ? reply->status() : 0);
    const fmt::format_int length(reply ? reply->length.value_or(0) : 0);
    if (reply)
        pairs.push_back(pair_of(":status", {status.data(), status.size()}));
    for (const Header &field : headers)
        pairs.push_back(pair_of(field.name, field.value));
    if (reply && reply->length && reply->status() != 204)
        pairs.push_back(pair_of("content-length", {length.data(), length.size()}));
    if (submit(pairs.data(), pairs.size()) < 0)
        reset(NGHTTP2_INTERNAL_ERROR);
    _session._channel.flush();
}

void Http2Session::Stream::on_interim(const Head &head) {
    const auto &reply = static_cast<const HttpReply &>(head);
    submit(&reply, reply.headers, [&](const nghttp2_nv *pairs, size_t count) {
        return nghttp2_submit_headers(_session._session, 0, _id, nullptr, pairs, count, nullptr);
    });
}

void Http2Session::Stream::on_reply(Slices &body, bool last) {
    const auto *reply = _exchange.find_head<HttpReply>();
    if (!reply || reply->status() < 200)
        return _exchange.abort();
    count_reply(_session._client.lane, reply->status());
    _sends_body = !_is_head_request && status_has_body(reply->status()) &&
                  !(last && body.empty() && reply->trailers.size() == 0);
    if (_sends_body)
        _outgoing.take_from(body);
    _has_reply_ended = last || !_sends_body;
    _active_at = _session._client.lane.now();

    nghttp2_data_provider provider{};
    provider.source.ptr = this;
    provider.read_callback = [](nghttp2_session *, int32_t, uint8_t *, size_t room, uint32_t *flags,
                                nghttp2_data_source *source, void *) {
        return static_cast<Stream *>(source->ptr)->measure_data(room, *flags);
    };
    submit(reply, reply->headers, [&](const nghttp2_nv *pairs, size_t count) {
        return nghttp2_submit_response(_session._session, _id, pairs, count,
                                       _sends_body ? &provider : nullptr);
    });
}

void Http2Session::Stream::on_reply_body(Slices &body, bool last) {
    if (!_sends_body)
        return;
    if (_outgoing.empty())
        _active_at = _session._client.lane.now();
    _outgoing.take_from(body);
    _outgoing.compact();
    _has_reply_ended = last;
    nghttp2_session_resume_data(_session._session, _id);
    _session._channel.flush();
}

ssize_t Http2Session::Stream::measure_data(size_t room, uint32_t &flags) {
    if (_outgoing.empty() && !_has_reply_ended)
        return NGHTTP2_ERR_DEFERRED;
    flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (!_has_reply_ended || _outgoing.size() > room)
        return static_cast<ssize_t>(std::min(room, _outgoing.size()));
    flags |= NGHTTP2_DATA_FLAG_EOF;
    if (const Headers &trailers = _exchange.head<HttpReply>().trailers; trailers.size() != 0) {
        flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        submit(nullptr, trailers, [&](const nghttp2_nv *pairs, size_t count) {
            return nghttp2_submit_trailer(_session._session, _id, pairs, count);
        });
    }
    return static_cast<ssize_t>(_outgoing.size());
}

void Http2Session::Stream::move_data(size_t size) {
    _session._channel.output.take_from(_outgoing, size);
    _active_at = _session._client.lane.now();
    _exchange.drained(Direction::reply);
}

void Http2Session::Stream::on_sent_end() {
    _has_sent_end = true;
    if (_exchange.is_done())
        on_done();
}

void Http2Session::Stream::on_done() {
    if (!_has_reply_ended)
        reset(NGHTTP2_INTERNAL_ERROR);
    else if (_has_sent_end && !_has_request_ended)
        reset(NGHTTP2_NO_ERROR); // This tells the client that the rest of its body is not wanted.
}

void Http2Session::Stream::reset(uint32_t code) {
    if (_is_closed)
        return;
    nghttp2_submit_rst_stream(_session._session, 0, _id, code);
    _session._channel.flush();
}

void Http2Session::Stream::on_close() {
    _is_closed = true;
    nghttp2_session_set_stream_user_data(_session._session, _id, nullptr);
    hook.unlink();
    _news_hook.unlink();
    _exchange.abort();
    _session._idle_since = _session._client.lane.now();
    _session._client.lane.scheduler.retire(this);
}

bool Http2Session::Stream::awaits_client() const {
    return !_outgoing.empty() || (!_has_request_ended && !_is_paused);
}

void Http2Session::Stream::check_progress() {
    const Client &client = _session._client;
    const Time patience = _has_head ? client.limits.stall_timeout : client.limits.head_timeout;
    // While the socket is the bottleneck, its own watchdog judges the client.
    if (_is_closed || !awaits_client() || _session._channel.backlog() != 0 ||
        client.lane.now() - _active_at < patience)
        return;
    client.lane.count(_has_head ? Count::stall_timeouts : Count::head_timeouts);
    _active_at = client.lane.now();
    if (!_has_head)
        _session.close();
    else if (_exchange.has_replied())
        reset(NGHTTP2_CANCEL);
    else
        _exchange.refuse(408);
}

} // namespace weir::proxy
