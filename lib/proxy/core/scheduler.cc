#include "proxy/core/scheduler.hh"

#include <sys/eventfd.h>

#include <system_error>

namespace weir::proxy {

Timer::~Timer() {
    unfile();
}

void Timer::file() {
    unfile();
    _place = _scheduler._timers.emplace(_filed_for = _deadline, this);
}

void Timer::unfile() {
    if (std::exchange(_filed_for, never) != never)
        _scheduler._timers.erase(_place);
}

Mailbox::Mailbox() : _event(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
    if (!_event)
        throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
}

void Mailbox::post(std::function<void()> job) {
    const std::lock_guard lock(_mutex);
    if (_jobs.empty())
        eventfd_write(_event.get(), 1);
    _jobs.push_back(std::move(job));
}

void Mailbox::deliver() {
    std::vector<std::function<void()>> jobs;
    {
        const std::lock_guard lock(_mutex);
        eventfd_t posts = 0;
        eventfd_read(_event.get(), &posts);
        jobs.swap(_jobs);
    }
    for (const std::function<void()> &job : jobs)
        job();
}

void Scheduler::begin_round(Time now, Time wall_time) {
    _now = now;
    _wall_time = wall_time;
    while (Deferred *work = _next_round.front())
        _this_round.push_back(work->_hook);
}

void Scheduler::run_timers() {
    // A timer that an action sets for now waits for the next round.
    while (!_timers.empty() && _timers.begin()->first < _now) {
        Timer &timer = *_timers.begin()->second;
        timer.unfile();
        if (timer._deadline < _now) {
            timer.cancel();
            timer._action();
        } else if (timer.is_set()) {
            timer.file();
        }
    }
}

void Scheduler::end_round() {
    run_timers();
    settle();
}

void Scheduler::settle() {
    do {
        while (Deferred *work = _this_round.pop_front())
            work->run_deferred();
        destroy_retired();
    } while (!_this_round.empty());
}

void Scheduler::destroy_retired() {
    // A destructor may retire further objects.
    for (size_t at = 0; at < _retired.size(); ++at) // NOLINT(modernize-loop-convert)
        std::exchange(_retired[at], nullptr).reset();
    _retired.clear();
}

Time Scheduler::next_deadline() const {
    if (!_this_round.empty() || !_next_round.empty() || !_retired.empty())
        return _now;
    return _timers.empty() ? never : _timers.begin()->first + 1;
}

} // namespace weir::proxy
