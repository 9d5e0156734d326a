#include "proxy/http/http1_session.hh"

#include "proxy/core/memory.hh"
#include "proxy/http/syntax.hh"
#include "proxy/pool/server_link.hh"

namespace weir::proxy {

std::unique_ptr<Session> make_http1_session(const HttpProtocol &protocol, Client &client,
                                            Channel &channel, Node &first) {
    return std::make_unique<Http1Session>(protocol, client, channel, first);
}

Http1Session::Http1Session(const HttpProtocol &protocol, Client &client, Channel &channel,
                           Node &first)
    : _protocol(protocol), _client(client), _channel(channel), _first(first),
      _address(address_text(client.peer.address_bytes())),
      _timer(client.lane.scheduler, [this] { on_timeout(); }), _head_since(client.lane.now()) {
    _timer.set(deadline());
}

Http1Session::~Http1Session() {
    for (const Turn *turn : _turns.members())
        delete turn;
}

/// Reads and starts as many requests as may run now.
void Http1Session::advance() {
    while (!_is_closed) {
        if (_sending) {
            if (!read_body())
                break;
        } else if (_takes_requests && (_next || read_head()) && may_start(*_next)) {
            start_turn(std::move(_next));
        } else {
            break;
        }
    }
    if (_is_closed)
        return;
    if (_turns.empty() && !_next && (_has_input_ended || !_takes_requests))
        return close(true);
    if (_client.is_delegated && _has_input_ended && !_next && _channel.input.empty())
        ServerLink::pass_end_to_program(_client);
    // A little is read ahead, so that a client which leaves is noticed.
    _channel.set_reading(!_is_paused &&
                         _channel.input.size() <= _protocol.settings.max_head + (64 << 10));
    _timer.set(deadline());
}

bool Http1Session::is_http2() {
    constexpr std::string_view preface = "PRI * HTTP/2.0\r\n";
    return _protocol.settings.speaks_http2 && !_client.is_delegated &&
           (_channel.negotiated_protocol() == "h2" ||
            (_channel.input.front().front() == 'P' &&
             _channel.input.text(preface.size()) == preface));
}

/// Returns whether it has put a request in `_next`.
bool Http1Session::read_head() {
    Slices &input = _channel.input;
    // What follows a request that offers an upgrade may belong to the other protocol.
    if (input.empty() || (!_turns.empty() && _turns.back()->offers_upgrade))
        return false;
    if (_is_new && is_http2()) {
        _is_closed = true;
        _timer.cancel();
        _channel.hand_to(make_http2_session(_protocol, _client, _channel, _first),
                         _client.lane.scheduler);
        return false;
    }
    _head_since = std::min(_head_since, _client.lane.now());
    try {
        size_t size = 0;
        // Old clients send an empty line after a body.
        while ((size = _scanner.scan(input, _protocol.settings.max_head)) == 2)
            input.drop(size);
        if (!input.empty() && !is_in(token_bytes, input.front().front()) && input.text(2) != "\r")
            throw HttpError("the request does not begin with a method");
        if (size == 0)
            return false;
        _next = std::make_unique<Turn>(*this);
        _next->parse(take_text(input, size, _next->exchange.arena()));
    } catch (const HttpError &error) {
        count_refusal(_client.lane, error);
        refuse(error.status);
        return false;
    }
    _is_new = false;
    _head_since = never;
    return true;
}

bool Http1Session::may_start(const Turn &turn) {
    const bool is_at_limit = _turn_count >= _protocol.settings.max_pipelined;
    if (!std::exchange(_is_at_limit, is_at_limit) && is_at_limit)
        _client.lane.count(Count::pipeline_pauses);
    return !is_at_limit && _channel.backlog() < memory::high_water() &&
           (_turns.empty() || (turn.is_independent() && _turns.back()->is_independent()));
}

void Http1Session::start_turn(std::unique_ptr<Turn> owned) {
    Turn &turn = *owned.release();
    _turns.push_back(turn.hook);
    ++_turn_count;
    turn.form.closes |= _client.is_draining;
    _takes_requests = !turn.form.closes;
    _sending = &turn;
    // The part of the body that has arrived goes through the stages with the head.
    const bool is_whole = read_body();
    if (turn.exchange.is_done())
        return;
    _protocol.admit(turn.exchange, turn.request, _address);
    turn.exchange.start(_first);
    if (!is_whole && !turn.exchange.is_done())
        turn.invite_body();
}

/// Returns whether the body has ended.
bool Http1Session::read_body() {
    Turn &turn = *_sending;
    Slices body;
    bool last = false;
    try {
        last = turn.reader.read(_channel.input, body) || (turn.is_tunnel && _has_input_ended);
        if (!last && _has_input_ended)
            throw HttpError("the body is cut short");
    } catch (const HttpError &error) {
        count_refusal(_client.lane, error);
        refuse(error.status);
        return false;
    }
    if (last)
        _sending = nullptr;
    turn.exchange.receive(Direction::request, body, last);
    _is_paused = _sending && turn.exchange.must_pause(Direction::request);
    return last;
}

/// Answers the request that is being read, which is then the last of the connection.
void Http1Session::refuse(unsigned status) {
    Turn *turn = _sending;
    if (!turn) {
        turn = _next ? _next.release() : new Turn(*this);
        _turns.push_back(turn->hook);
        ++_turn_count;
    }
    stop_reading();
    turn->form.closes = true;
    turn->exchange.refuse(status);
}

void Http1Session::stop_reading() {
    _sending = nullptr;
    _takes_requests = _is_paused = false;
}

/// Moves the replies whose turn has come to the output.
void Http1Session::pass_replies() {
    while (!_is_closed && !_turns.empty()) {
        Turn &turn = *_turns.front();
        if (!turn.held.empty()) {
            _channel.output.take_from(turn.held);
            _channel.flush();
        }
        if (!turn.exchange.is_done())
            break;
        // Without a length or chunks, only a reset tells the client that the reply was cut short.
        if (!turn.is_answered || turn.form.closes)
            return close(turn.is_answered || turn.writer.end() != BodyEnd::close);
        _client.lane.scheduler.retire(_turns.pop_front());
        --_turn_count;
    }
    if (_is_closed)
        return;
    if (_turns.empty() && _head_since != never)
        _head_since = _client.lane.now();
    if (_next || !_channel.input.empty() || _has_input_ended || !_takes_requests)
        _client.lane.scheduler.defer(*this);
    else
        _timer.set(deadline());
}

void Http1Session::close(bool is_orderly) {
    if (std::exchange(_is_closed, true))
        return;
    // No more bytes are expected from a client that is idle, or has sent all of its last request.
    const Turn *last = _turns.front();
    const bool is_quiet =
        last ? last->is_last_word && last->exchange.has_ended(Direction::request) : _takes_requests;
    is_orderly ? _channel.close(!is_quiet) : _channel.reset();
    _timer.cancel();
    stop_reading();
    while (Turn *turn = _turns.back()) {
        turn->exchange.abort();
        turn->hook.unlink();
        _client.lane.scheduler.retire(turn);
    }
}

void Http1Session::on_input_end() {
    _has_input_ended = true;
    advance();
}

void Http1Session::on_closed() {
    close(false);
}

void Http1Session::on_drained() {
    if (Turn *turn = _turns.front())
        turn->exchange.drained(Direction::reply);
    // A client that pipelines without end must not keep the thread to itself.
    if (_next && !_is_closed)
        _client.lane.scheduler.defer_to_next_round(*this);
}

Receiver::Bypass Http1Session::bypass() {
    if (!_sending)
        return {};
    return {_sending->exchange.bypass(Direction::request), _sending->reader.plain_bytes()};
}

void Http1Session::on_bypassed(size_t size) {
    _sending->reader.skip(size);
    _sending->exchange.bypassed(Direction::request, size);
    advance();
}

void Http1Session::drain() {
    if (_is_closed)
        return;
    if (_client.program_takes_no_more) {
        _takes_requests = false;
        if (_next)
            _client.lane.scheduler.retire(std::move(_next));
        return _client.lane.scheduler.defer(*this);
    }
    if (_turns.empty())
        _channel.active_at = _client.lane.now();
    _timer.set(deadline());
}

Time Http1Session::deadline() const {
    const ClientLimits &limits = _client.limits;
    if (is_tunnel())
        return _channel.active_at + limits.tunnel_timeout;
    if (_sending)
        return _is_paused ? never : _channel.active_at + limits.stall_timeout;
    if (!_turns.empty() || _next)
        return never;
    const Time end = _head_since == never ? _channel.active_at + limits.idle_timeout
                                          : _head_since + limits.head_timeout;
    return _client.is_draining && _channel.input.empty()
               ? std::min(end, _channel.active_at + drain_grace)
               : end;
}

void Http1Session::on_timeout() {
    if (const Time later = deadline(); later >= _client.lane.now())
        return _timer.set(later);
    if (is_tunnel() || (!_sending && _channel.input.empty())) {
        if (!_client.is_draining)
            _client.lane.count(_is_new ? Count::head_timeouts : Count::idle_timeouts);
        return close(!is_tunnel());
    }
    _client.lane.count(_sending ? Count::stall_timeouts : Count::head_timeouts);
    refuse(408);
}

Session::Waiting Http1Session::waiting() const {
    if (_turns.empty())
        return _channel.input.empty() && !_next ? Waiting::next_request : Waiting::client;
    return _sending && !_is_paused && !is_tunnel() ? Waiting::client : Waiting::server;
}

size_t Http1Session::memory() const {
    size_t size = _next ? _next->exchange.memory() : 0;
    for (const Turn *turn = _turns.front(); turn; turn = turn->hook.next())
        size += turn->exchange.memory() + turn->held.size();
    return size;
}

bool Http1Session::has_all_input() const {
    return !_takes_requests && !_sending && (_turns.empty() || !_turns.back()->offers_upgrade);
}

bool Http1Session::is_tunnel() const {
    return !_turns.empty() && _turns.front()->is_tunnel;
}

} // namespace weir::proxy
