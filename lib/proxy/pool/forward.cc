#include "proxy/pool/forward.hh"

#include <fmt/format.h>

#include <system_error>

#include "proxy/pool/server_link.hh"

namespace weir::proxy {

constexpr size_t many_requests = 8;

void Forward::on_request(Slices &body, bool last) {
    _traits = exchange.protocol().traits(exchange);
    _traits.is_private |= _probed || _pool.settings.has_private_links();
    _traits.may_pipeline &= !_traits.is_private && _pool.settings.pipeline > 1;
    _wanted_server = _pool.settings.is_program ? "" : exchange.server();
    _body.take_from(body);
    _body.compact();
    _is_complete = last;
    _pool.retry_budget.add(0.2);
    dispatch();
}

std::shared_ptr<Backend> Forward::next_backend() {
    if (_probed)
        return _tried.empty() ? std::make_shared<Backend>(_pool, _probed) : nullptr;
    if (!_wanted_server.empty())
        return _tried.empty() ? _pool.find(_wanted_server) : nullptr;
    return _pool.choose(exchange, _traits.key, _tried);
}

void Forward::dispatch() {
    if (exchange.is_done() || !exchange.has_responder())
        return;
    ServerLink *own = ServerLink::private_link(exchange, _pool, _wanted_server);
    if (_pool.settings.is_program && exchange.client().program_takes_no_more)
        return exchange.abort();
    _backend = own ? own->backend() : next_backend();
    if (!_backend) {
        if (_tried.empty())
            _pool.lane.count(Count::no_server);
        return exchange.refuse(_failure_status);
    }
    ++_backend->active;
    if (++_pool.lane.open_requests >= many_requests)
        _pool.lane.crowded_at = _pool.lane.now();
    exchange.set_server(_backend->server->name);
    if (own)
        send_on(*own);
    else if (!_backend->waiting.empty() || !try_to_send())
        wait();
}

bool Forward::try_to_send() {
    ServerLink *link = nullptr;
    try {
        link = _backend->link_for(exchange, _traits);
    } catch (const std::system_error &error) {
        _pool.lane.report(fmt::format("{}: {}", _pool.name(), error.what()));
        exchange.refuse(503);
        return true;
    }
    if (link)
        send_on(*link);
    return link != nullptr;
}

void Forward::wait() {
    const auto give_up = [this] {
        _pool.lane.count(Count::queue_overflows);
        exchange.refuse(503);
    };
    // A request that only waits for a descriptor is bounded by the limits on clients and memory.
    if (_backend->is_at_limit() && _pool.waiting_count >= _pool.settings.queue)
        return give_up();
    ++_pool.waiting_count;
    _backend->waiting.push_back(_queue_hook);
    if (!_queue_timer)
        _queue_timer = std::make_unique<Timer>(_pool.lane.scheduler, give_up);
    _queue_timer->set_after(_pool.settings.reply_timeout);
}

void Forward::choose_again() {
    detach();
    _pool.lane.scheduler.defer(*this);
}

void Forward::send_on(ServerLink &link) {
    leave_queue();
    if (!_probed)
        _backend->server->requests.fetch_add(1, std::memory_order_relaxed);
    _link = &link;
    Slices body = _body;
    drop_body_unless_needed();
    link.send(*this, body);
}

void Forward::on_request_body(Slices &body, bool last) {
    _is_complete = last;
    if (_has_whole_body) {
        _body.append(body);
        drop_body_unless_needed();
        _body.compact();
    }
    if (_link)
        _link->send_body(*this, body);
}

void Forward::drop_body_unless_needed() {
    if (_body.empty() || !_link || !_link->is_connected())
        return;
    if (_has_reply || !_traits.is_idempotent || _body.size() > max_replay_size) {
        _body.clear();
        _has_whole_body = false;
    }
}

void Forward::on_connected() {
    drop_body_unless_needed();
}

void Forward::on_reply_start() {
    _has_reply = true;
    _has_whole_body = false;
    _body.clear();
}

void Forward::reopen() {
    _is_complete = false;
    exchange.reopen_request();
}

void Forward::leave_queue() {
    if (!is_queued())
        return;
    _queue_hook.unlink();
    _queue_timer->cancel();
    --_pool.waiting_count;
}

/// Leaves the queue or the link, and the server.
void Forward::detach() {
    leave_queue();
    _link = nullptr;
    if (const std::shared_ptr<Backend> backend = std::move(_backend)) {
        --backend->active;
        --_pool.lane.open_requests;
    }
}

void Forward::on_answered() {
    detach();
    exchange.release_responder();
}

void Forward::on_cancel() {
    ServerLink *link = _link;
    detach();
    if (link)
        link->abandon(*this);
}

bool Forward::may_retry(Failure failure) {
    const bool is_harmless = failure == Failure::unsent || _traits.is_idempotent;
    if (!_has_whole_body || !is_harmless || _probed || _pool.settings.is_program)
        return false;
    if (failure == Failure::unread)
        return true;
    if (failure == Failure::timeout || _retries >= _pool.settings.retries)
        return false;
    // A request that was never sent has added nothing to the load that the budget limits.
    if (failure != Failure::unsent && !_pool.retry_budget.take(_pool.lane.now())) {
        _pool.lane.count(Count::retries_denied);
        return false;
    }
    // A stale connection says nothing about its server, and is followed by a try on a new one.
    _retries += failure != Failure::stale || std::exchange(_traits.wants_new_link, true);
    _pool.lane.count(Count::retries);
    return true;
}

void Forward::on_failure(Failure failure) {
    if (exchange.has_ended(Direction::reply))
        return on_answered();
    if (failure == Failure::unsent || failure == Failure::broken)
        _tried.push_back(_backend->server.get());
    detach();
    if (_has_reply)
        return exchange.cut_reply();
    // A program that closes without a reply looks to its client as it would without a module.
    if (_pool.settings.is_program && failure == Failure::stale)
        return exchange.abort();
    exchange.discard_reply();
    _failure_status = failure == Failure::timeout ? 504 : 502;
    if (may_retry(failure))
        _pool.lane.scheduler.defer(*this);
    else
        exchange.refuse(_failure_status);
}

size_t Forward::request_backlog() const {
    return _link ? _link->backlog() : _body.size();
}

void Forward::resume_reply() {
    if (_link)
        _link->resume_reading();
}

Channel *Forward::request_bypass() {
    return _link && !_has_whole_body ? _link->request_bypass() : nullptr;
}

void Forward::on_request_bypassed(size_t size) {
    _link->on_request_bypassed(size);
}

} // namespace weir::proxy
