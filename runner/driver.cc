#include "driver.hh"
#include <algorithm>
#include <csignal>
#include <optional>
#include <poll.h>
#include "graph.hh"

namespace runner {
namespace {

/// While tasks are busy, timers and descriptors are looked at once in this many rounds.
constexpr unsigned rounds_per_poll = 64;
constexpr int stop_signals[] = {SIGINT, SIGTERM};

volatile sig_atomic_t signalled = 0;

/// As `ppoll`, but it cannot sleep through a signal that came just before.
int poll_unless_signalled(std::vector<pollfd> &descriptors, const timespec *timeout) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (const int number : stop_signals)
        sigaddset(&blocked, number);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    const int ready =
        signalled ? 0 : ppoll(descriptors.data(), descriptors.size(), timeout, &before);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    return ready;
}

template <typename T>
void erase(std::vector<T *> &items, const T *item) {
    items.erase(std::find(items.begin(), items.end(), item));
}

} // namespace

void Driver::catch_signals() {
    struct sigaction action = {};
    action.sa_handler = [](int) { signalled = 1; };
    // No SA_RESTART, as in Click: a source that is blocked in `read` must come back.
    action.sa_flags = SA_RESETHAND;
    for (const int number : stop_signals)
        sigaction(number, &action, nullptr);
}

void Driver::run(Router &router) {
    for (unsigned round = 1; !must_stop(router); ++round) {
        const bool busy = run_tasks(router);
        if ((busy && round % rounds_per_poll != 0) || router.runcount() <= 0 || _finishing)
            continue;
        poll_descriptors(!busy);
        run_timers();
    }
}

bool Driver::must_stop(Router &router) {
    while (router.runcount() <= 0 || signalled || _finishing) {
        if (!script || !script())
            return true;
        if (router.runcount() <= 0)
            router.adjust_runcount(1);
    }
    return false;
}

bool Driver::run_tasks(const Router &router) {
    bool any = false;
    // By index, since a task may add others.
    for (size_t index = 0; index < _tasks.size() && router.runcount() > 0; ++index)
        if (Task *task = _tasks[index]; task->_scheduled) {
            task->_scheduled = false;
            task->_element->run_task(task);
            any = true;
        }
    return any;
}

void Driver::run_timers() {
    const Timestamp now = Timestamp::now_steady();
    for (size_t index = 0; index < _timers.size(); ++index)
        if (Timer *timer = _timers[index]; timer->_scheduled && timer->_expiry <= now) {
            timer->_scheduled = false;
            timer->_element->run_timer(timer);
        }
}

void Driver::poll_descriptors(bool may_sleep) {
    if (!may_sleep && _watches.empty())
        return;
    std::optional<Timestamp> wake;
    for (const Timer *timer : _timers)
        if (timer->_scheduled && (!wake || timer->_expiry < *wake))
            wake = timer->_expiry;
    const Timestamp span =
        may_sleep && wake ? std::max(*wake - Timestamp::now_steady(), Timestamp()) : Timestamp();
    const timespec timeout{span.sec(), span.nsec()};

    std::vector<pollfd> descriptors;
    descriptors.reserve(_watches.size());
    for (const auto &[fd, watch] : _watches) {
        const int events = (watch.mask & Element::SELECT_READ ? POLLIN : 0) |
                           (watch.mask & Element::SELECT_WRITE ? POLLOUT : 0);
        descriptors.push_back({fd, static_cast<short>(events), 0});
    }
    if (poll_unless_signalled(descriptors, may_sleep && !wake ? nullptr : &timeout) <= 0)
        return;

    for (const pollfd &descriptor : descriptors) {
        // An earlier `selected` may have removed the watch. An error counts as both events.
        const auto found = _watches.find(descriptor.fd);
        const int ready = (descriptor.revents & ~POLLOUT ? Element::SELECT_READ : 0) |
                          (descriptor.revents & ~POLLIN ? Element::SELECT_WRITE : 0);
        if (found != _watches.end() && (ready & found->second.mask))
            found->second.element->selected(descriptor.fd, ready & found->second.mask);
    }
}

void Driver::watch(int fd, int mask, Element *element) {
    _watches[fd] = {_watches[fd].mask | mask, element};
}

void Driver::unwatch(int fd, int mask) {
    if ((_watches[fd].mask &= ~mask) == 0)
        _watches.erase(fd);
}

} // namespace runner

void Task::initialize(Element *owner, bool schedule) {
    assert(!initialized());
    _driver = &runner::Graph::of(owner).driver();
    _driver->_tasks.push_back(this);
    _scheduled = schedule;
}

Task::~Task() {
    if (_driver)
        runner::erase(_driver->_tasks, this);
}

void Timer::initialize(Element *owner) {
    if (initialized())
        return;
    _driver = &runner::Graph::of(owner).driver();
    _driver->_timers.push_back(this);
}

Timer::~Timer() {
    if (_driver)
        runner::erase(_driver->_timers, this);
}
