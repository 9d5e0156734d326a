#include "worker.hh"
#include <algorithm>
#include <sys/eventfd.h>
#include "diagnostics.hh"
#include "graph.hh"

namespace runner {
namespace {

Worker *worker_of(const Element *element, int id) {
    return &Graph::of(element).driver().worker(id);
}

template <typename T>
void erase(std::vector<T *> &items, const T *item) {
    items.erase(std::find(items.begin(), items.end(), item));
}

} // namespace

Worker::Worker() : _wakeup_fd(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
    if (!_wakeup_fd)
        refuse("weir", "cannot set up a thread: " + String(strerror(errno)));
}

// This sets `_woken` and then reads `_sleeping`, and the sleeping thread does the reverse. So at
// least one sees the other's flag, and no wake-up is lost.
void Worker::wake() {
    _woken = true;
    if (_sleeping)
        eventfd_write(_wakeup_fd.get(), 1);
}

void Worker::run_events(bool may_sleep) {
    if (may_sleep || !_watches.empty())
        poll_descriptors(may_sleep);
    run_timers();
}

void Worker::run_timers() {
    const Timestamp now = Timestamp::now_steady();
    for (size_t index = 0; index < _timers.size(); ++index)
        if (Timer *timer = _timers[index]; timer->_scheduled && timer->expiry() <= now) {
            timer->_scheduled = false;
            timer->_element->run_timer(timer);
        }
}

std::optional<Timestamp> Worker::time_to_next_timer() const {
    std::optional<Timestamp> next;
    for (const Timer *timer : _timers)
        if (timer->_scheduled && (!next || timer->expiry() < *next))
            next = timer->expiry();
    return next ? std::max(*next - Timestamp::now_steady(), Timestamp()) : next;
}

void Worker::poll_descriptors(bool may_sleep) {
    _descriptors.assign(1, {_wakeup_fd.get(), POLLIN, 0});
    for (const auto &[fd, watch] : _watches) {
        const int events = (watch.mask & Element::SELECT_READ ? POLLIN : 0) |
                           (watch.mask & Element::SELECT_WRITE ? POLLOUT : 0);
        _descriptors.push_back({fd, static_cast<short>(events), 0});
    }

    _sleeping = may_sleep;
    const std::optional<Timestamp> span =
        may_sleep && !_woken.exchange(false) ? time_to_next_timer() : Timestamp();
    const timespec timeout{span ? span->sec() : 0, span ? span->nsec() : 0};
    const int count =
        ppoll(_descriptors.data(), _descriptors.size(), span ? &timeout : nullptr, nullptr);
    _sleeping = false;
    if (count <= 0)
        return;

    if (eventfd_t wakeups = 0; _descriptors.front().revents != 0)
        eventfd_read(_wakeup_fd.get(), &wakeups);
    for (const pollfd &descriptor : _descriptors) {
        // An earlier `selected` may have removed the watch. An error counts as both events.
        const auto found = _watches.find(descriptor.fd);
        const int ready = (descriptor.revents & ~POLLOUT ? Element::SELECT_READ : 0) |
                          (descriptor.revents & ~POLLIN ? Element::SELECT_WRITE : 0);
        if (found != _watches.end() && (ready & found->second.mask))
            found->second.element->selected(descriptor.fd, ready & found->second.mask);
    }
}

} // namespace runner

using runner::Worker;

int SelectSet::add_select(int fd, Element *element, int mask) {
    auto &watches = static_cast<Worker *>(static_cast<RouterThread *>(this))->_watches;
    watches[fd] = {watches[fd].mask | mask, element};
    return 0;
}

int SelectSet::remove_select(int fd, Element *, int mask) {
    auto &watches = static_cast<Worker *>(static_cast<RouterThread *>(this))->_watches;
    if ((watches[fd].mask &= ~mask) == 0)
        watches.erase(fd);
    return 0;
}

void Task::initialize(Element *owner, bool schedule) {
    assert(!initialized());
    _worker = runner::worker_of(owner, 0);
    _worker->_tasks.push_back(this);
    _scheduled = schedule;
}

void Task::move_thread(int id) {
    runner::erase(_worker->_tasks, this);
    _worker = runner::worker_of(_element, id);
    _worker->_tasks.push_back(this);
}

void Task::reschedule() {
    _scheduled = true;
    if (_worker)
        _worker->wake();
}

Task::~Task() {
    if (_worker)
        runner::erase(_worker->_tasks, this);
}

void Timer::initialize(Element *owner) {
    if (initialized())
        return;
    _worker = runner::worker_of(owner, 0);
    _worker->_timers.push_back(this);
}

void Timer::move_thread(int id) {
    runner::erase(_worker->_timers, this);
    _worker = runner::worker_of(_element, id);
    _worker->_timers.push_back(this);
}

void Timer::schedule_at_steady(const Timestamp &when) {
    assert(initialized());
    _expiry = when.nsecval();
    _scheduled = true;
    _worker->wake();
}

Timer::~Timer() {
    if (_worker)
        runner::erase(_worker->_timers, this);
}
