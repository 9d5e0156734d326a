// Moves the head and the body of a request through the stages, and those of its reply back.
#include "weir/exchange.hh"

#include <fmt/format.h>

#include "proxy/core/memory.hh"
#include "proxy/core/run_hook.hh"

namespace weir::proxy {
namespace {

constexpr Direction both_directions[] = {Direction::request, Direction::reply};

size_t index_of(Direction direction) {
    return static_cast<size_t>(direction);
}

} // namespace

/// The hop that a head reaches after it has passed so many. The last open hop makes the reply.
size_t Exchange::hop_at(Direction direction, size_t passed) const {
    return direction == Direction::request ? passed : _open_hops - 2 - passed;
}

bool Exchange::is_head_at(Direction direction, size_t hop) const {
    const Half &message = half(direction);
    return message.is_started && !message.is_through && hop_at(direction, message.passed) == hop;
}

void Exchange::start(Node &first) {
    _client.lane.count(Count::requests);
    _hops.reserve(6);
    half(Direction::request).is_started = true;
    move_head(Direction::request, enter(first));
}

void Exchange::start(Responder &responder) {
    _responder = &responder;
    half(Direction::request).is_started = true;
    deliver_head(Direction::request);
}

Step Exchange::enter(Node &node) {
    _hops.push_back({&node, node.stage()});
    return run(_open_hops++, [&](StageBase &stage, void *&state) {
        state = stage.make_state(*this);
        return stage.on_request(*this, state);
    });
}

void Exchange::start_reply() {
    if (_is_done)
        return;
    half(Direction::reply).is_started = true;
    if (_open_hops <= 1)
        deliver_head(Direction::reply);
    else
        move_head(Direction::reply, show_reply());
}

Step Exchange::show_reply() {
    const size_t hop = hop_at(Direction::reply, half(Direction::reply).passed);
    if (_hops[hop].has_left)
        return Step::next();
    return run(hop, [&](StageBase &stage, void *state) { return stage.on_reply(*this, state); });
}

/// Carries out the step of the stage at which the head is, and goes on until a stage stops it.
void Exchange::move_head(Direction direction, Step step) {
    Half &message = half(direction);
    while (!_is_done) {
        const size_t hop = hop_at(direction, message.passed);
        if (step.kind == Step::collect) {
            const auto is_gathered = [&] {
                return message.is_complete || message.pending.size() >= step.number;
            };
            if (!is_gathered()) {
                message.gather_limit = step.number;
                step = Step::wait();
                continue;
            }
            step = run(hop, [&](StageBase &stage, void *state) {
                step = stage.on_resume(*this, state);
                if (step.kind == Step::collect && is_gathered())
                    throw std::logic_error("it asked to gather bytes that it has already");
                return step;
            });
            continue;
        }
        if (step.kind == Step::hold) {
            message.pending.compact();
            return drained(direction);
        }
        if (step.kind != Step::go_on)
            return conclude(hop, step);

        message.gather_limit = 0;
        if (!show_body(direction, hop, message.pending, message.is_complete))
            return;
        if (direction == Direction::reply) {
            if (++message.passed == _open_hops - 1)
                return deliver_head(direction);
            step = show_reply();
        } else if (const std::vector<Node *> &outputs = _hops[hop].node->outputs;
                   step.number < outputs.size()) {
            ++message.passed;
            step = enter(*outputs[step.number]);
        } else {
            step = run(hop, [&](StageBase &, void *) -> Step {
                throw std::out_of_range(fmt::format("it has no output {}", step.number));
            });
        }
    }
}

void Exchange::deliver_head(Direction direction) {
    Half &message = half(direction);
    Slices body = std::move(message.pending);
    message.is_through = true;
    message.has_ended = message.is_complete;
    message.delivered += body.size();
    if (direction == Direction::request)
        _responder->on_request(body, message.is_complete);
    else
        _requester.on_reply(body, message.is_complete);
    finish_if_ended();
    drained(direction);
}

void Exchange::receive(Direction direction, Slices &bytes, bool last) {
    if (!_is_done)
        move_body(direction, 0, bytes, last);
    bytes.clear();
}

/// Returns false if the stage has ended the message, by a reply or otherwise.
bool Exchange::show_body(Direction direction, size_t hop, Slices &bytes, bool &last) {
    Held *&held = _hops[hop].held[index_of(direction)];
    if (!(held && held->is_waiting) && _hops[hop].wants_body[index_of(direction)]) {
        const Step step = run(hop, [&](StageBase &stage, void *state) {
            return stage.on_body(*this, state, direction, bytes, last);
        });
        if (step.kind == Step::hold) {
            held = held ? held : &make<Held>();
            held->is_waiting = true;
        } else if (step.kind != Step::go_on) {
            conclude(hop, step);
            return false;
        }
    }
    if (held && held->is_waiting) {
        held->bytes.take_from(bytes);
        held->bytes.compact();
        held->last = std::exchange(last, false);
    }
    if (direction == Direction::reply && _hops[hop].queue)
        pass_queue(hop, bytes, last);
    return true;
}

/// Takes bytes that have passed so many stages through the others that their head has passed.
void Exchange::move_body(Direction direction, size_t passed, Slices &bytes, bool last) {
    Half &message = half(direction);
    for (; passed < message.passed && (last || !bytes.empty()); ++passed)
        if (!show_body(direction, hop_at(direction, passed), bytes, last))
            return;
    if (bytes.empty() && !last)
        return;

    if (message.is_through) {
        message.has_ended = last;
        message.delivered += bytes.size();
        if (direction == Direction::reply)
            _requester.on_reply_body(bytes, last);
        else if (_responder)
            _responder->on_request_body(bytes, last);
        return finish_if_ended();
    }
    message.pending.take_from(bytes);
    message.is_complete = last;
    if (message.gather_limit != 0)
        move_head(direction, Step::gather(std::exchange(message.gather_limit, 0)));
    else if (message.is_started)
        message.pending.compact();
}

void Exchange::complete(Pending &work, const std::function<void()> &last_step) {
    const auto place = std::find_if(_pending.begin(), _pending.end(),
                                    [&](const auto &other) { return other.get() == &work; });
    _client.lane.scheduler.retire(std::move(*place));
    _pending.erase(place);
    if (_is_reply_cut)
        wake_queues();
    resume(work.hop, run(work.hop, [&](StageBase &stage, void *state) {
               if (last_step)
                   last_step();
               return _hops[work.hop].has_left ? Step::next() : stage.on_resume(*this, state);
           }));
}

/// Applies the step that `resume` returned to whatever waits at its stage.
void Exchange::resume(size_t hop, Step step) {
    std::array<bool, 2> was_waiting{};
    for (size_t at = 0; at < was_waiting.size(); ++at)
        was_waiting[at] = _hops[hop].held[at] && _hops[hop].held[at]->is_waiting;
    if (is_head_at(Direction::request, hop))
        return move_head(Direction::request, step);
    if (is_head_at(Direction::reply, hop)) {
        move_head(Direction::reply, step);
        if (step.kind != Step::go_on)
            return;
    }
    if (step.kind == Step::hold)
        return;
    if (step.kind != Step::go_on)
        return conclude(hop, step);
    for (const Direction direction : both_directions) {
        Held *held = hop < _open_hops ? _hops[hop].held[index_of(direction)] : nullptr;
        if (!held || !was_waiting[index_of(direction)])
            continue;
        held->is_waiting = false;
        Slices bytes = std::move(held->bytes);
        bool last = held->last;
        const size_t passed = direction == Direction::request ? hop : _open_hops - 2 - hop;
        if (show_body(direction, hop, bytes, last))
            move_body(direction, passed + 1, bytes, last);
        drained(direction);
    }
}

Step Exchange::serve(Responder &responder) {
    _responder = &responder;
    return {Step::served, 0};
}

Step Exchange::answer(Head &head, Slices body) {
    _answer = &head;
    _answer_body = &make<Slices>(std::move(body));
    return {Step::answered, 0};
}

/// Carries out a step that ends the request's way forward.
void Exchange::conclude(size_t hop, Step step) {
    if (step.kind == Step::served)
        return deliver_head(Direction::request);
    if (step.kind == Step::collect)
        step = run(hop, [](StageBase &, void *) -> Step {
            throw std::logic_error("it asked to gather a body whose head has passed");
        });
    // A status that is not valid is a fault, and so comes round again as 500.
    for (int tries = 0; tries < 2 && step.kind == Step::refuse; ++tries)
        step = run(hop, [&](StageBase &, void *) { return _protocol.refusal(*this, step.number); });
    reply_from(hop + 1, step);
}

void Exchange::refuse(unsigned status) {
    if (!_is_done)
        reply_from(_open_hops, _protocol.refusal(*this, status));
}

/// Cancels everything beyond the first `hops`, and has the last of those answer.
void Exchange::reply_from(size_t hops, Step step) {
    Half &reply = half(Direction::reply);
    const bool is_too_late =
        reply.is_through || (reply.is_started && hops + reply.passed >= _open_hops);
    if (step.kind != Step::answered || is_too_late)
        return abort();
    end_hops(hops);

    Half &request = half(Direction::request);
    request.passed = hops == 0 ? 0 : hops - 1;
    request.is_through = true;
    request.has_ended |= request.is_complete;
    request.gather_limit = 0;
    request.pending.clear();
    if (hops != 0) {
        _hops[hops - 1].held = {};
        _hops[hops - 1].queue = nullptr;
    }

    reply = {};
    reply.head = _answer;
    reply.pending = std::move(*_answer_body);
    reply.is_complete = true;
    start_reply();
}

void Exchange::pass_interim(const Head &head) {
    _requester.on_interim(head);
}

void Exchange::discard_reply() {
    Half &reply = half(Direction::reply);
    reply.head = nullptr;
    reply.pending.clear();
    reply.is_paused = false;
}

void Exchange::release_responder() {
    _responder = nullptr;
    finish_if_ended();
    drained(Direction::request);
}

void Exchange::reopen_request() {
    Half &request = half(Direction::request);
    request.is_complete = request.has_ended = false;
}

void Exchange::finish_if_ended() {
    if (has_ended(Direction::reply) && (has_ended(Direction::request) || !_responder))
        abort();
}

void Exchange::abort() {
    if (std::exchange(_is_done, true))
        return;
    if (was_cut() && !_hops.empty())
        _client.lane.count(Count::cut_exchanges);
    end_hops(0);
    if (std::exchange(_is_pacing, false))
        _client.channel->end_pacing();
    _requester.on_done();
}

/// Cancels the responder, and ends the stages after the first `kept`, from the last one back.
void Exchange::end_hops(size_t kept) {
    if (Responder *responder = std::exchange(_responder, nullptr))
        responder->on_cancel();
    while (_open_hops > kept)
        run(--_open_hops, [&](StageBase &stage, void *state) {
            if (state)
                stage.on_done(*this, state);
            return Step::next();
        });
    // The stage that answers loses its timers and calls too, since it has nothing left to decide.
    for (size_t at = _pending.size(); at-- > 0;)
        if (_pending[at]->hop + 1 >= kept) {
            _pending[at]->cancel();
            _client.lane.scheduler.retire(std::move(_pending[at]));
            _pending.erase(_pending.begin() + at);
        }
}

size_t Exchange::backlog(Direction direction) const {
    return stretch_from_sender(direction).waiting;
}

Exchange::Stretch Exchange::stretch_from_sender(Direction direction) const {
    if (direction == Direction::reply)
        return stretch_before(_open_hops);
    const Half &request = half(direction);
    size_t waiting = request.pending.size() + (_responder ? _responder->request_backlog() : 0);
    for (size_t hop = 0; hop < _open_hops; ++hop)
        if (const Held *held = _hops[hop].held[index_of(direction)])
            waiting += held->bytes.size();
    return {waiting, std::max(request.gather_limit, request.read_ahead)};
}

bool Exchange::must_pause(Direction direction) {
    const Stretch ahead = stretch_from_sender(direction);
    return half(direction).is_paused =
               !_is_done && ahead.waiting >= std::max(memory::high_water(), ahead.wanted);
}

const Exchange *Exchange::awaited() const {
    return _requester.awaited();
}

bool Exchange::is_unsent() const {
    return !has_replied() && (!_responder || _responder->is_queued());
}

void Exchange::drained(Direction direction) {
    if (direction == Direction::reply)
        wake_queues();
    resume_sender(direction);
}

void Exchange::resume_sender(Direction direction) {
    Half &message = half(direction);
    if (_is_done || !message.is_paused)
        return;
    if (const Stretch ahead = stretch_from_sender(direction);
        ahead.waiting >=
        std::max({memory::high_water() / 4, ahead.wanted / 2, message.gather_limit}))
        return;
    message.is_paused = false;
    if (direction == Direction::request)
        _requester.resume_request();
    else if (_responder)
        _responder->resume_reply();
}

Channel *Exchange::bypass(Direction direction) const {
    const auto reads_it = [&](const Hop &hop) {
        return hop.wants_body[index_of(direction)] || hop.held[index_of(direction)] ||
               (direction == Direction::reply && hop.queue);
    };
    if (_is_done || !half(direction).is_through ||
        std::any_of(_hops.begin(), _hops.end(), reads_it))
        return nullptr;
    if (direction == Direction::reply)
        return _requester.reply_bypass();
    return _responder ? _responder->request_bypass() : nullptr;
}

void Exchange::bypassed(Direction direction, size_t size) {
    half(direction).delivered += size;
    if (direction == Direction::reply)
        _requester.on_reply_bypassed(size);
    else
        _responder->on_request_bypassed(size);
}

} // namespace weir::proxy
