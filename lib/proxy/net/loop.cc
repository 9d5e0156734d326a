#include "proxy/net/loop.hh"

#include <fcntl.h>
#include <sys/epoll.h>

#include <chrono>
#include <system_error>

#include "proxy/core/memory.hh"

namespace weir::proxy {
namespace {

template <typename Clock>
Time time_on() {
    return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

} // namespace

Loop::Loop() : _epoll(epoll_create1(EPOLL_CLOEXEC)) {
    epoll_event mail{EPOLLIN, {}};
    mail.data.fd = mailbox()->descriptor();
    if (!_epoll || epoll_ctl(_epoll.get(), EPOLL_CTL_ADD, mail.data.fd, &mail) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot make an epoll set");
    read_clocks();
}

void Loop::watch(int descriptor, uint32_t events, Watcher &watcher) {
    epoll_event event{events, {}};
    event.data.fd = descriptor;
    if (epoll_ctl(_epoll.get(), EPOLL_CTL_ADD, descriptor, &event) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot watch a socket");
    _watchers.resize(std::max<size_t>(_watchers.size(), descriptor + 1));
    _watchers[descriptor] = &watcher;
}

void Loop::change_watch(int descriptor, uint32_t events) {
    epoll_event event{events, {}};
    event.data.fd = descriptor;
    epoll_ctl(_epoll.get(), EPOLL_CTL_MOD, descriptor, &event);
}

void Loop::unwatch(int descriptor) {
    epoll_ctl(_epoll.get(), EPOLL_CTL_DEL, descriptor, nullptr);
    forget(descriptor);
}

void Loop::read_clocks() {
    begin_round(time_on<std::chrono::steady_clock>(), time_on<std::chrono::system_clock>());
}

Time Loop::time_to_deadline() const {
    return std::max<Time>(next_deadline() - time_on<std::chrono::steady_clock>(), 0);
}

size_t Loop::run_round(Time patience) {
    std::array<epoll_event, 256> events;
    const Time wait = std::min(patience, next_deadline() - now());
    const int count =
        epoll_wait(_epoll.get(), events.data(), events.size(),
                   static_cast<int>((std::max<Time>(wait, 0) + millisecond - 1) / millisecond));
    read_clocks();
    _reads_beyond_cap = 0;
    for (int at = 0; at < count; ++at)
        if (const int descriptor = events[at].data.fd;
            descriptor != mailbox()->descriptor() && _watchers[descriptor])
            events[at].events = _watchers[descriptor]->read_ahead(events[at].events);
    for (int at = 0; at < count; ++at) {
        const int descriptor = events[at].data.fd;
        if (descriptor == mailbox()->descriptor())
            mailbox()->deliver();
        else if (Watcher *watcher = _watchers[descriptor])
            watcher->on_events(events[at].events);
    }
    end_round();
    return std::max(count, 0);
}

bool Loop::may_read() {
    constexpr unsigned max_reads_beyond_cap = 4;
    return memory::used() <= memory::cap() || ++_reads_beyond_cap <= max_reads_beyond_cap;
}

const std::array<File, 2> *Loop::pipe() {
    if (int ends[2]; !_pipe[0] && pipe2(ends, O_NONBLOCK | O_CLOEXEC) == 0) {
        _pipe = {File(ends[0]), File(ends[1])};
        fcntl(ends[0], F_SETPIPE_SZ, static_cast<int>(mebibyte));
    }
    return _pipe[0] ? &_pipe : nullptr;
}

} // namespace weir::proxy
