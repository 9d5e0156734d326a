#pragma once
#include <click/router.hh>
#include <functional>
#include <map>

namespace runner {

/// The one thread's loop over tasks, timers and file descriptors.
class Driver {
  public:
    /// From now on SIGINT and SIGTERM ask the driver to finish. A second one kills the process.
    static void catch_signals();

    void run(Router &router);
    /// Ends the run. A script still goes on to its end, but no longer waits.
    void finish() { _finishing = true; }

    /// Set by DriverManager. It is called for each request to stop, and returns whether to go on.
    std::function<bool()> script;

    void watch(int fd, int mask, Element *element);
    void unwatch(int fd, int mask);

  private:
    friend class ::Task;
    friend class ::Timer;
    struct Watch {
        int mask = 0;
        Element *element = nullptr;
    };

    bool must_stop(Router &router);
    bool run_tasks(const Router &router);
    void run_timers();
    void poll_descriptors(bool may_sleep);

    std::vector<Task *> _tasks;
    std::vector<Timer *> _timers;
    std::map<int, Watch> _watches;
    bool _finishing = false;
};

} // namespace runner
