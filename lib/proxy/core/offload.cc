#include "proxy/core/offload.hh"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "base/process/threads.hh"

namespace weir::proxy {
namespace {

/// Threads start when they are first needed.
class Workers {
  public:
    ~Workers() {
        {
            const std::lock_guard lock(_mutex);
            _is_stopping = true;
        }
        _has_work.notify_all();
        for (std::thread &thread : _threads)
            thread.join();
    }

    void add(std::function<void()> job) {
        const std::lock_guard lock(_mutex);
        if (_jobs.size() >= max_waiting_jobs)
            throw std::runtime_error("too many jobs are waiting for a worker");
        if (_idle <= _jobs.size() && _threads.size() < std::thread::hardware_concurrency()) {
            const SignalShield shield;
            _threads.emplace_back([this] { work(); });
        }
        _jobs.push_back(std::move(job));
        _has_work.notify_one();
    }

  private:
    void work() {
        leave_pinned_core();
        while (const std::function<void()> job = next_job())
            job();
    }

    std::function<void()> next_job() {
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

    std::mutex _mutex;
    std::condition_variable _has_work;
    std::deque<std::function<void()>> _jobs;
    std::vector<std::thread> _threads;
    size_t _idle = 0;
    bool _is_stopping = false;
};

} // namespace

void run_on_worker(std::function<void()> job) {
    static Workers workers;
    workers.add(std::move(job));
}

} // namespace weir::proxy
