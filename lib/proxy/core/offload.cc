#include "proxy/core/offload.hh"

#include <stdexcept>

#include "base/process/threads.hh"

namespace weir::proxy {

Workers::~Workers() {
    {
        const std::lock_guard lock(_mutex);
        _is_stopping = true;
    }
    _has_work.notify_all();
    for (std::thread &thread : _threads)
        thread.join();
}

void Workers::add(std::function<void()> job) {
    const std::lock_guard lock(_mutex);
    if (_jobs.size() >= max_waiting_jobs)
        throw std::runtime_error("too many jobs are waiting for a worker");
    if (_idle <= _jobs.size() && _threads.size() < _max_threads) {
        const SignalShield shield;
        _threads.emplace_back([this] { work(); });
    }
    _jobs.push_back(std::move(job));
    ++_unfinished;
    _has_work.notify_one();
}

void Workers::work() {
    leave_pinned_core();
    for (; const std::function<void()> job = next_job(); --_unfinished)
        job();
}

std::function<void()> Workers::next_job() {
    std::unique_lock lock(_mutex);
    ++_idle;
    _has_work.wait(lock, [&] { return _is_stopping || !_jobs.empty(); });
    --_idle;
    if (_is_stopping)
        return {};
    std::function<void()> job = std::move(_jobs.front());
    _jobs.pop_front();
    return job;
}

Workers &cpu_workers() {
    static Workers workers(std::max(std::thread::hardware_concurrency(), 1U));
    return workers;
}

} // namespace weir::proxy
