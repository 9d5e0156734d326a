#include "proxy/http/fetch.hh"

#include "proxy/http/protocol.hh"

namespace weir::proxy {
namespace {

const ClientLimits own_call_limits;

const Protocol &own_call_protocol() {
    static const auto protocol = std::make_shared<const HttpProtocol>();
    return *protocol;
}

template <typename... Arguments>
void add_fetch(Exchange &x, Answer &answer, Arguments &...arguments) {
    // The callback needs the fetch, which does not exist until the callback does.
    Fetch *&fetch = x.make<Fetch *>();
    auto work = std::make_unique<Fetch>(arguments..., [&x, &fetch, &answer](Answer &result) {
        answer = std::move(result);
        x.complete(*fetch);
    });
    fetch = work.get();
    x.add(std::move(work));
}

} // namespace

Fetch::Fetch(PoolLane &pool, const Call &call, Callback on_end)
    : _own_client(std::in_place, pool.lane, own_call_limits),
      _exchange(*_own_client, *this, own_call_protocol()), _request(_exchange),
      _forward(std::in_place, _exchange, pool),
      _timer(pool.lane.scheduler, [this] { _exchange.abort(); }), _on_end(std::move(on_end)) {
    _own_client->is_internal = true;
    prepare(call);
}

Fetch::Fetch(const Exchange &parent, Node &first, const Call &call, Callback on_end)
    : _exchange(parent.client(), *this, parent.protocol()), _request(_exchange), _first(&first),
      _timer(parent.client().lane.scheduler, [this] { _exchange.abort(); }),
      _on_end(std::move(on_end)) {
    prepare(call);
}

void Fetch::prepare(const Call &call) {
    _request.set_method(call.method);
    _request.set_target(call.target);
    if (!call.host.empty())
        _request.set_host(call.host);
    for (const auto &[name, value] : call.headers)
        _request.headers.add(name, value);
    _request.may_repeat = call.is_idempotent;
    _request.has_body = !call.body.empty() || !_request.is_safe();
    if (_request.has_body)
        _request.length = call.body.size();
    _exchange.set_head(Direction::request, &_request);
    _exchange.set_server(call.server);
    Slices body(call.body);
    _exchange.receive(Direction::request, body, true);
    _timer.set_after(call.timeout);
    _exchange.client().lane.scheduler.defer(*this);
}

void Fetch::cancel() {
    _on_end = nullptr;
    _exchange.abort();
}

void Fetch::run_deferred() {
    if (!_exchange.is_done() && !std::exchange(_is_started, true))
        return _first ? _exchange.start(*_first) : _exchange.start(*_forward);
    if (_on_end && _on_progress && _answer.ok())
        _on_progress(_answer);
    if (!_on_end || !_exchange.is_done())
        return;
    const bool is_whole = !_exchange.was_cut() && !_exchange.head<HttpReply>().is_refusal;
    Answer answer = is_whole ? std::move(_answer) : Answer();
    std::exchange(_on_end, nullptr)(answer);
}

void Fetch::on_reply(Slices &body, bool last) {
    const auto &reply = _exchange.head<HttpReply>();
    _answer.status = reply.status();
    for (const Header &field : reply.headers)
        _answer.headers.emplace_back(field.name, field.value);
    on_reply_body(body, last);
}

void Fetch::on_reply_body(Slices &body, bool last) {
    if (_answer.body.size() + body.size() > Answer::max_size && !last)
        return _exchange.abort();
    for (const Slice &slice : body)
        _answer.body += slice.text();
    if (_on_progress)
        _exchange.client().lane.scheduler.defer(*this);
}

void Fetch::on_done() {
    _timer.cancel();
    if (_on_end)
        _exchange.client().lane.scheduler.defer(*this);
}

void Exchange::call(Pool &pool, const Call &request, Answer &answer) {
    add_fetch(*this, answer, static_cast<PoolLane &>(pool), request);
}

void Exchange::call_next(const Call &request, Answer &answer) {
    head<HttpRequest>(); // It throws if the next stage takes another protocol.
    add_fetch(*this, answer, *this, *node().outputs.at(0), request);
}

} // namespace weir::proxy
