// Threads for work that would hold up a proxy thread's other connections.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace weir::proxy {

/// Threads start when they are first needed.
class Workers {
  public:
    static constexpr size_t max_waiting_jobs = 4096;

    explicit Workers(size_t max_threads) : _max_threads(max_threads) {}
    /// Drops the jobs that have not begun.
    ~Workers();

    /// The job must not throw. Throws `std::runtime_error` if too many are waiting.
    void add(std::function<void()> job);
    /// The jobs that are running or waiting, for each thread. From 1 on, a new job has to wait.
    double load() const { return static_cast<double>(_unfinished) / _max_threads; }

  private:
    void work();
    std::function<void()> next_job();

    const size_t _max_threads;
    std::mutex _mutex;
    std::condition_variable _has_work;
    std::deque<std::function<void()>> _jobs;
    std::vector<std::thread> _threads;
    std::atomic<size_t> _unfinished = 0;
    size_t _idle = 0;
    bool _is_stopping = false;
};

/// Those of `Exchange::offload`. There is one for each core.
Workers &cpu_workers();

} // namespace weir::proxy
