// Keeps a reply's body in the queues of its stages, and lets it go on as the client takes it.
#include "proxy/core/run_hook.hh"

namespace weir::proxy {

size_t Queue::portion() const {
    const Channel *channel = _exchange.client().channel;
    return channel ? channel->portion() : Channel::first_portion;
}

Slices Queue::yank(size_t count) {
    Slices yanked = std::move(_bytes);
    _bytes.take_from(yanked, yanked.size() - std::min(count, yanked.size()));
    _exchange.wake_queues();
    return yanked;
}

void Queue::append(Slices bytes) {
    if (_has_ended && !bytes.empty())
        throw std::logic_error("it appended to a body that has ended");
    _bytes.take_from(bytes);
    _bytes.compact();
    _exchange.wake_queues();
}

void Queue::unlock() {
    _is_locked = false;
    _exchange.wake_queues();
}

void Queue::close() {
    _is_open = false;
    _exchange.wake_queues();
}

void Queue::set_capacity(size_t size) {
    _capacity = size;
    _exchange.wake_queues();
}

void Queue::set_withheld(size_t size) {
    if (std::exchange(_withheld, size) > size)
        _exchange.wake_queues();
}

bool Queue::release(size_t room, Slices &bytes) {
    if (_is_locked || _has_ended)
        return false;
    const size_t count = std::min(room, size());
    bytes.take_from(_bytes, count);
    _sent += count;
    _has_drained |= count != 0;
    _has_ended = empty() && _has_last && !_is_open;
    return _has_ended;
}

/// Moves the queues' bytes from the scheduler, so that no hook is called from within another.
class Exchange::Pump final : public Deferred {
  public:
    explicit Pump(Exchange &x) : _exchange(x) {}
    void run_deferred() override { _exchange.pump_queues(); }

  private:
    Exchange &_exchange;
};

const Path &Exchange::path() {
    return _client.channel ? _client.channel->path() : Channel::unknown_path;
}

Queue &Exchange::queue() {
    Queue *&queue = _hops[_current].queue;
    if (queue)
        return *queue;
    const Half &reply = half(Direction::reply);
    if (reply.is_through || (reply.is_started && hop_at(Direction::reply, reply.passed) < _current))
        throw std::logic_error("it asked for its first queue after the reply's head had passed");
    _pump = _pump ? _pump : &make<Pump>(*this);
    return *(queue = &make<Queue>(*this));
}

void Exchange::wake_queues() {
    if (_pump && !_is_done)
        _client.lane.scheduler.defer(*_pump);
}

/// Counts what waits on a reply's way from just before `hop` to the first queue, or to the client.
Exchange::Stretch Exchange::stretch_before(size_t hop) const {
    size_t waiting = 0;
    while (hop-- > 0) {
        if (const Held *held = _hops[hop].held[static_cast<size_t>(Direction::reply)])
            waiting += held->bytes.size();
        if (const Queue *queue = _hops[hop].queue; queue && queue->_is_flowing)
            return {waiting + queue->waiting(), queue->_capacity};
    }
    const Half &reply = half(Direction::reply);
    return {waiting + reply.pending.size() + (has_replied() ? _requester.reply_backlog() : 0),
            std::max(reply.gather_limit, reply.read_ahead)};
}

/// Moves the bytes that may leave a hop's queue now, and returns whether they are the last.
bool Exchange::release_queue(size_t hop, Slices &bytes) {
    Queue &queue = *_hops[hop].queue;
    const Stretch ahead = stretch_before(hop);
    // A short reply passes without a call to the kernel.
    if (ahead.waiting + queue.size() > queue.portion() && _client.channel &&
        !std::exchange(_is_pacing, true))
        _client.channel->begin_pacing();
    const size_t wanted = std::max(ahead.wanted, queue.portion());
    // Topping up by a few bytes at a time would cost a write, a chunk and a TLS record for each.
    const bool has_room = ahead.waiting <= wanted / 2 || ahead.waiting + queue.size() <= wanted ||
                          half(Direction::reply).gather_limit != 0;
    const bool last = queue.release(has_room ? wanted - std::min(wanted, ahead.waiting) : 0, bytes);
    if (queue._has_drained)
        wake_queues();
    return last;
}

/// Puts the bytes that a stage has passed on in its queue, and replaces them with those that leave.
void Exchange::pass_queue(size_t hop, Slices &bytes, bool &last) {
    Queue &queue = *_hops[hop].queue;
    queue._is_flowing = true;
    queue._has_last |= last;
    queue._bytes.take_from(bytes);
    last = release_queue(hop, bytes);
    queue._bytes.compact();
}

/// Begins with the queue that is nearest to the client, since it makes room for the others.
void Exchange::pump_queues() {
    for (size_t hop = 0; hop < _open_hops; ++hop) {
        Queue *queue = _hops[hop].queue;
        if (!queue || !queue->_is_flowing)
            continue;
        Slices bytes;
        if (const bool last = release_queue(hop, bytes); last || !bytes.empty())
            move_body(Direction::reply, _open_hops - 1 - hop, bytes, last);
        if (hop >= _open_hops || !std::exchange(queue->_has_drained, false) || _hops[hop].has_left)
            continue;
        const Step step =
            run(hop, [&](StageBase &stage, void *state) { return stage.on_drained(*this, state); });
        if (step.kind != Step::go_on)
            return abort();
    }
    if (_is_reply_cut && !have_queues_work())
        return abort();
    resume_sender(Direction::reply);
}

void Exchange::cut_reply() {
    _responder = nullptr;
    _is_reply_cut = true;
    if (_pump && has_replied())
        wake_queues();
    else
        abort();
}

/// A timer is no sign of bytes to come, since a stage may set one again and again.
bool Exchange::have_queues_work() const {
    const auto has_bytes = [](const Hop &hop) {
        return hop.queue && !hop.queue->_is_locked && hop.queue->waiting() != 0;
    };
    return std::any_of(_hops.begin(), _hops.end(), has_bytes) ||
           !std::all_of(_pending.begin(), _pending.end(), std::mem_fn(&Pending::is_timer));
}

} // namespace weir::proxy
