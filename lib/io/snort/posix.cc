#include "io/snort/posix.hh"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <system_error>
#include <vector>

namespace weir::io::snort {

void throw_errno(const std::string &what) {
    throw std::system_error(errno, std::generic_category(), what);
}

Time steady_now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

File start_ticks(Time period) {
    File timer(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
    const timespec span{period / second, period % second};
    const itimerspec schedule{span, span};
    if (!timer || timerfd_settime(timer.get(), 0, &schedule, nullptr) != 0)
        throw_errno("cannot start a timer");
    return timer;
}

Poller::Poller() : _epoll(epoll_create1(EPOLL_CLOEXEC)) {
    if (!_epoll)
        throw_errno("cannot create an epoll instance");
}

void Poller::watch(int descriptor) {
    epoll_event event{};
    event.events = EPOLLIN;
    if (epoll_ctl(_epoll.get(), EPOLL_CTL_ADD, descriptor, &event) != 0)
        throw_errno("cannot watch a descriptor");
}

void Poller::wait(Time span) const {
    epoll_event event{};
    epoll_wait(_epoll.get(), &event, 1, static_cast<int>(span / millisecond));
}

Area::Area(size_t size, size_t alignment) : _reserved_size(size + alignment - 1), _size(size) {
    _reserved = mmap(nullptr, _reserved_size, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (_reserved == MAP_FAILED)
        throw_errno("cannot reserve addresses for shared memory");
    _data = static_cast<uint8_t *>(_reserved) + -reinterpret_cast<uintptr_t>(_reserved) % alignment;
}

Area::~Area() {
    munmap(_reserved, _reserved_size);
}

void Area::map(size_t offset, size_t size, int file, size_t file_offset) {
    if (offset > _size || size > _size - offset)
        throw std::out_of_range("a segment of shared memory lies outside its area");
    if (mmap(_data + offset, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
             static_cast<off_t>(file_offset)) == MAP_FAILED)
        throw_errno("cannot map shared memory");
}

void Area::unshare(size_t offset, size_t size) {
    const std::vector<uint8_t> contents(_data + offset, _data + offset + size);
    if (mmap(_data + offset, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
             -1, 0) == MAP_FAILED)
        throw_errno("cannot map private memory");
    std::copy(contents.begin(), contents.end(), _data + offset);
}

} // namespace weir::io::snort
