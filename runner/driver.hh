#pragma once
#include <click/router.hh>
#include <functional>
#include <memory>
#include <thread>
#include "worker.hh"

namespace runner {

/// Runs the threads until the graph is done. The first thread runs the script and takes the
/// signals.
class Driver : public Master {
  public:
    Driver();
    ~Driver();

    /// From now on SIGINT and SIGTERM ask the driver to finish. A second one kills the process.
    static void catch_signals();

    void run(Router &router);
    /// False for a graph that is only checked.
    bool has_run() const { return _has_run; }
    /// Ends the run, from any thread. A script still goes on to its end, but no longer waits.
    void finish();

    /// Set by DriverManager. It is called for each request to stop, and returns whether to go on.
    std::function<bool()> script;

    /// The worker of a thread, which is made on first use. That first use must come before `run`.
    Worker &worker(int id) const;

  private:
    bool must_stop(Router &router);
    void start_threads();
    void run_thread(int id);
    void stop_threads();

    mutable std::map<int, std::unique_ptr<Worker>> _workers;
    std::vector<std::thread> _threads;
    bool _has_run = false;
    std::atomic<bool> _finishing{false};
    std::atomic<bool> _threads_stop{false};
};

} // namespace runner
