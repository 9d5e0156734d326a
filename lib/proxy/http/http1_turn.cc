// Writes the reply to one HTTP/1 request.
#include <fmt/format.h>

#include "proxy/http/http1_session.hh"

namespace weir::proxy {

Http1Session::Turn::Turn(Http1Session &session)
    : exchange(session._client, *this, session._protocol), request(exchange), _session(session) {
    exchange.set_head(Direction::request, &request);
}

void Http1Session::Turn::parse(std::string_view head) {
    const Framing framing = parse_request(head, request, _session._protocol.settings.max_fields);
    form = {framing.version, request.method() == "HEAD", !framing.keeps_alive};
    reader = BodyReader(framing.is_chunked ? BodyEnd::chunks : BodyEnd::length,
                        framing.length.value_or(0));
    is_last_word = request.is_last = form.closes;
    offers_upgrade = !request.upgrade.empty();
    _is_independent =
        request.is_safe() && !request.has_body && !offers_upgrade && !_session._client.is_delegated;
    _expects_continue = framing.expects_continue;
}

void Http1Session::Turn::invite_body() {
    if (!_expects_continue || exchange.has_replied())
        return;
    output().append("HTTP/1.1 100 Continue\r\n\r\n");
    flush();
}

void Http1Session::Turn::flush() {
    if (is_first())
        _session._channel.flush();
    else if (!is_answered)
        held.compact();
}

void Http1Session::Turn::on_interim(const Head &head) {
    ReplyForm interim;
    write_reply(static_cast<const HttpReply &>(head), interim, output());
    flush();
}

void Http1Session::Turn::blame(const HttpError &error) {
    Lane &lane = _session._client.lane;
    lane.count(Count::stage_faults);
    lane.report(fmt::format("cannot send a reply: {}", error.what()));
    exchange.abort();
}

void Http1Session::Turn::on_reply(Slices &body, bool last) try {
    auto *reply = exchange.find_head<HttpReply>();
    if (!reply || (reply->status() < 200 && !(reply->status() == 101 && offers_upgrade)))
        throw HttpError("a stage has answered with something that is no final reply");
    count_reply(_session._client.lane, reply->status());
    is_tunnel = reply->status() == 101;
    if (last && !reply->length && !form.is_to_head && status_has_body(reply->status()) &&
        reply->trailers.size() == 0)
        reply->length = body.size();

    const bool leaves_body_unread = _session._sending == this && !exchange.has_responder();
    const bool is_last = !hook.next() && !_session._next && _session._channel.input.empty();
    form.closes |= leaves_body_unread || (_session._client.is_draining && is_last) ||
                   _session._client.program_takes_no_more;
    writer = write_reply(*reply, form, output());
    if (form.closes)
        _session._takes_requests = false;
    if (is_tunnel) {
        reader = BodyReader(BodyEnd::close);
        _session._sending = this;
        _session._client.lane.scheduler.defer(_session);
    }
    on_reply_body(body, last);
} catch (const HttpError &error) {
    blame(error);
}

void Http1Session::Turn::on_reply_body(Slices &body, bool last) try {
    writer.write(body, last, output(), last ? &exchange.head<HttpReply>().trailers : nullptr);
    is_answered = last;
    if (last && is_tunnel)
        _session._channel.end_output();
    flush();
} catch (const HttpError &error) {
    blame(error);
}

void Http1Session::Turn::on_done() {
    if (_session._sending == this) {
        form.closes = true;
        _session.stop_reading();
    }
    if (is_first())
        _session.pass_replies();
}

size_t Http1Session::Turn::reply_backlog() const {
    return is_first() ? _session._channel.backlog() : held.size();
}

void Http1Session::Turn::resume_request() {
    _session._is_paused = false;
    _session._channel.active_at = _session._client.lane.now();
    _session._client.lane.scheduler.defer(_session);
}

const Exchange *Http1Session::Turn::awaited() const {
    const Turn *first = _session._turns.front();
    return first && first != this ? &first->exchange : nullptr;
}

Channel *Http1Session::Turn::reply_bypass() {
    return is_first() && writer.is_plain() ? &_session._channel : nullptr;
}

} // namespace weir::proxy
