#include "proxy/pool/server_link.hh"

#include <fmt/format.h>

#include "base/ports.hh"
#include "proxy/pool/proxy_header.hh"

namespace weir::proxy {

using Failure = Forward::Failure;

/// How often a connection looks for a deadlock, while its reply waits for an earlier one.
constexpr Time deadlock_check_interval = 250 * millisecond;

/// The private connections of one client, which close with it.
struct ServerLink::OwnLinks {
    ~OwnLinks() {
        while (ServerLink *link = links.front()) {
            link->_owner = nullptr;
            link->close();
        }
    }

    List<ServerLink> links;
};

ServerLink::ServerLink(std::shared_ptr<Backend> backend)
    : _backend(std::move(backend)), _timer(lane().scheduler, [this] { on_timeout(); }) {}

ServerLink &ServerLink::open(Exchange &x, std::shared_ptr<Backend> backend, bool is_private) {
    PoolLane &pool = backend->pool;
    const PoolSettings &settings = pool.settings;
    Client &client = x.client();
    Dial dial{*backend->server};
    if (dial.server.uses_tls)
        dial.tls = *pool.shared->tls.get();
    if (settings.proxy_protocol != 0)
        dial.preamble = proxy_header(client, settings.proxy_protocol);
    if (settings.keeps_source && !client.is_internal)
        dial.source = client.peer;
    dial.prefers_reserved_port =
        settings.keeps_reserved_ports && !client.is_internal && client.peer.port < first_user_port;
    dial.client = &client;
    std::unique_ptr<Channel> channel = pool.network.connect(dial);

    ServerLink &link = *x.protocol().make_link(std::move(backend)).release();
    link._protocol = x.protocol().shared_from_this();
    link._channel = std::move(channel);
    link._channel->receiver = &link;
    link._is_connected = settings.is_program;
    if (!link._is_connected)
        link._timer.set_after(settings.connect_timeout);
    ++link._backend->link_count;
    ++pool.lane.server_links;
    pool.links.push_back(link._pool_hook);
    pool.lane.count(Count::server_connections);
    if (is_private) {
        link._owner = &client;
        x.connection<OwnLinks>().links.push_back(link._place_hook);
    }
    return link;
}

ServerLink *ServerLink::private_link(Exchange &x, const PoolLane &pool, std::string_view server) {
    const auto *own = static_cast<OwnLinks *>(x.client().find(typeid(OwnLinks)));
    for (ServerLink *link = own ? own->links.front() : nullptr; link;
         link = link->_place_hook.next()) {
        const Backend &backend = *link->_backend;
        const bool is_free = link->_requests.empty() && !backend.is_removed && !link->_is_ending;
        // Each ToProgram has a pool, and all of them stand for the client's one connection.
        const bool is_wanted =
            &backend.pool == &pool || (pool.settings.is_program && link->leads_to_program());
        if (is_wanted && link->speaks(x) && (is_free || link->multiplexes()) &&
            (server.empty() || server == backend.server->name))
            return link;
    }
    return nullptr;
}

void ServerLink::pass_end_to_program(Client &client) {
    client.has_sent_all = true;
    const auto *own = static_cast<OwnLinks *>(client.find(typeid(OwnLinks)));
    for (ServerLink *link = own ? own->links.front() : nullptr; link;
         link = link->_place_hook.next())
        if (link->leads_to_program())
            return link->update();
}

template <typename Write>
void ServerLink::write(Forward &forward, Write write) {
    try {
        write();
    } catch (const std::exception &fault) {
        lane().count(Count::stage_faults);
        lane().report(fmt::format("{}: cannot send a request: {:?}", _backend->pool.name(),
                                  std::string_view(fault.what())));
        forward.exchange.refuse(500);
        return close();
    }
    _channel->flush();
    if (_is_answered_early && forward.is_request_complete())
        complete(0);
    update();
}

void ServerLink::send(Forward &forward, Slices &body) {
    if (_requests.empty())
        _channel->active_at = lane().now();
    _requests.push_back({&forward, 0});
    write(forward, [&] {
        _requests.back().tag = write_head(forward.exchange);
        write_body(body, forward.is_request_complete());
    });
}

void ServerLink::send_body(Forward &forward, Slices &body) {
    write(forward, [&] { write_body(body, forward.is_request_complete()); });
}

void ServerLink::abandon(Forward &forward) {
    bool is_wanted = multiplexes() && _owner;
    for (Request &request : _requests) {
        if (request.forward == &forward)
            request.forward = nullptr;
        is_wanted |= request.forward != nullptr;
    }
    if (is_wanted)
        resume_reading();
    else
        close();
}

Exchange *ServerLink::front_exchange() const {
    Forward *first = _requests.empty() ? nullptr : _requests.front().forward;
    return first ? &first->exchange : nullptr;
}

void ServerLink::deliver(Slices &body) {
    if (Exchange *x = front_exchange())
        return x->receive(Direction::reply, body, false);
    _discarded += body.size();
    body.clear();
    if (_discarded > max_shared_backlog)
        close();
}

void ServerLink::start_reply() {
    if (Forward *forward = _requests.front().forward) {
        forward->on_reply_start();
        forward->exchange.start_reply();
    }
}

void ServerLink::finish_reply(size_t place, Slices &body, bool starts) {
    Forward *forward = _requests[place].forward;
    ++_replies;
    _discarded = 0;
    if (!forward) {
        body.clear();
        return complete(place);
    }
    Exchange &x = forward->exchange;
    forward->on_reply_start();
    // The request leaves the connection first, so that a stage which replaces the reply does not
    // cost the connection.
    _is_answered_early = !forward->is_request_complete() && !_is_ending;
    if (!_is_answered_early)
        complete(place);
    x.receive(Direction::reply, body, true);
    if (starts)
        x.start_reply();
}

void ServerLink::complete(size_t place) {
    Forward *forward = _requests[place].forward;
    _requests.erase(_requests.begin() + place);
    _is_answered_early = false;
    if (forward)
        forward->on_answered();
    if (_is_ending)
        close();
}

void ServerLink::end_after_reply() {
    _is_ending = true;
    if (leads_to_program())
        _owner->program_takes_no_more = true;
    if (_replies == 0 && _requests.size() > 1)
        _backend->closes_at_once = true;
}

void ServerLink::update() {
    if (_is_closed)
        return;
    const PoolSettings &settings = _backend->pool.settings;
    const bool is_idle = _requests.empty();
    if (is_idle && (_is_ending || (_backend->is_removed && !_owner)))
        return close();
    if (!_owner) {
        const Forward *last = is_idle ? nullptr : _requests.back().forward;
        if (is_idle)
            _backend->idle_links.push_back(_place_hook);
        else if (last && last->may_pipeline() && _requests.size() < settings.pipeline &&
                 !_is_ending && !_is_paused)
            _backend->links_with_room.push_back(_place_hook);
        else
            _place_hook.unlink();
        if (_place_hook.is_linked())
            _backend->pool.note_room();
    } else if (is_idle && !multiplexes()) {
        _backend->idle_private_links.push_back(_idle_private_hook);
        _backend->pool.note_room();
    } else {
        _idle_private_hook.unlink();
    }
    if (!_is_connected)
        return;
    if (_owner && _owner->has_sent_all && leads_to_program() && !is_idle && !is_tunnel() &&
        !std::exchange(_has_passed_end, true)) {
        _channel->end_output();
        end_after_reply();
    }
    // While the client holds things up, its own timeouts apply.
    const Forward *first = is_idle ? nullptr : _requests.front().forward;
    const bool awaits_client =
        _is_paused || (first && !first->is_request_complete() && backlog() == 0);
    if (_is_paused && first && first->exchange.awaited())
        _timer.set_after(deadlock_check_interval);
    else if (awaits_client || is_tunnel() || leads_to_program() ||
             (is_idle && multiplexes() && _owner))
        _timer.cancel();
    else
        _timer.set(_channel->active_at +
                   (is_idle ? settings.idle_timeout : settings.reply_timeout));
}

void ServerLink::pause_if_full() {
    Exchange *x = _is_closed ? nullptr : front_exchange();
    if (!x || !x->must_pause(Direction::reply))
        return;
    if (_requests.size() > 1 && !_owner) {
        if (x->backlog(Direction::reply) < max_shared_backlog)
            return;
        _is_ending = true;
        for (; _requests.size() > 1; _requests.pop_back())
            if (Forward *forward = _requests.back().forward) {
                lane().count(Count::moved_requests);
                forward->choose_again();
            }
    }
    if (may_be_deadlocked())
        return;
    _is_paused = true;
    _channel->set_reading(false);
}

/// A retry or a slow stage lets a request overtake an earlier one of its client. If its reply then
/// paused this connection, the earlier request could wait for the connection for ever. So such a
/// reply is read on, within the cap on memory.
bool ServerLink::may_be_deadlocked() const {
    const Exchange *x = front_exchange();
    const Exchange *earlier = x ? x->awaited() : nullptr;
    return earlier && earlier->is_unsent() && !_backend->waiting.empty();
}

void ServerLink::resume_reading() {
    if (_is_closed || !std::exchange(_is_paused, false))
        return;
    _channel->active_at = lane().now();
    _channel->set_reading(true);
    update();
}

void ServerLink::on_connected() {
    _is_connected = true;
    _backend->note_connect(true, {});
    for (const Request &request : _requests)
        if (request.forward)
            request.forward->on_connected();
    update();
}

void ServerLink::on_input() {
    try {
        if (_is_answered_early)
            throw std::invalid_argument("bytes that nobody asked for");
        read();
    } catch (const std::exception &fault) {
        lane().count(Count::bad_replies);
        lane().report(fmt::format("{}: bad reply from {}: {:?}", _backend->pool.name(),
                                  _backend->server->name, std::string_view(fault.what())));
        return close(Failure::broken);
    }
    pause_if_full();
    update();
}

void ServerLink::on_input_end() {
    if (!read_end())
        lose("it closed the connection");
}

void ServerLink::on_drained() {
    if (Forward *forward = _requests.empty() ? nullptr : _requests.back().forward)
        forward->exchange.drained(Direction::request);
    update();
}

void ServerLink::on_closed() {
    if (!_is_closed)
        lose(_channel->failure());
    lane().scheduler.retire(this);
}

void ServerLink::lose(const std::string &reason) {
    if (!_is_connected) {
        _backend->note_connect(false, reason);
        return close(Failure::unsent);
    }
    const bool is_stale = (_replies != 0 || leads_to_program()) && !has_partial_reply();
    if (!_requests.empty() && !is_tunnel()) {
        lane().count(Count::broken_connections);
        if (!is_stale)
            lane().report(fmt::format("{}: no whole reply from {}: {}", _backend->pool.name(),
                                      _backend->server->name, reason));
    }
    close(is_stale ? Failure::stale : Failure::broken);
}

void ServerLink::on_timeout() {
    if (!_is_connected)
        return lose("the connection timed out");
    if (_is_paused)
        return may_be_deadlocked() ? resume_reading() : update();
    const PoolSettings &settings = _backend->pool.settings;
    if (idle_time() < (_requests.empty() ? settings.idle_timeout : settings.reply_timeout))
        return update();
    if (!_requests.empty()) {
        lane().count(Count::reply_timeouts);
        lane().report(fmt::format("{}: {} did not answer in time", _backend->pool.name(),
                                  _backend->server->name));
    }
    close(Failure::timeout);
}

void ServerLink::close(Failure failure) {
    if (std::exchange(_is_closed, true))
        return;
    _timer.cancel();
    _pool_hook.unlink();
    _place_hook.unlink();
    _idle_private_hook.unlink();
    --_backend->link_count;
    --lane().server_links;
    _backend->pool.note_room();
    // A server must not take a request that was cut short for a whole one.
    if (_requests.empty() && !(_is_ending && backlog() != 0 && !is_tunnel()))
        _channel->close(false);
    else
        _channel->reset();

    // A client whose session on the server has gone must not go on as if it had not.
    if (leads_to_program()) {
        _owner->program_takes_no_more = true;
        _owner->program_has_closed = _channel->has_hung_up();
    }
    if (_owner && _owner->channel && _is_connected && (multiplexes() || leads_to_program()))
        _owner->channel->session->drain();
    while (!_requests.empty()) {
        Forward *forward = _requests.front().forward;
        _requests.erase(_requests.begin());
        if (forward)
            forward->on_failure(_is_connected ? failure : Failure::unsent);
        // The requests behind the oldest are not to blame for its fate.
        failure = Failure::unread;
    }
}

} // namespace weir::proxy
