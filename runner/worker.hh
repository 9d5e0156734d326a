#pragma once
#include <click/master.hh>
#include <click/task.hh>
#include <click/timer.hh>
#include <map>
#include <optional>
#include <poll.h>
#include "base/file.hh"

namespace runner {

/// One thread's tasks, timers and file descriptors.
class Worker : public RouterThread {
  public:
    /// Throws `Refusal` if the process is out of descriptors.
    Worker();

    bool has_work() const { return !_tasks.empty() || !_timers.empty(); }
    /// Runs each scheduled task once, or until `go_on` says no. Returns whether there was any.
    template <typename Condition>
    bool run_tasks(Condition go_on);
    /// Runs what is due. With `may_sleep`, it first waits until something is, or for `wake`.
    void run_events(bool may_sleep);
    /// Ends the present sleep, or else the next. Any thread or signal handler may call it.
    void wake();

  private:
    friend class ::SelectSet;
    friend class ::Task;
    friend class ::Timer;
    struct Watch {
        int mask = 0;
        Element *element = nullptr;
    };

    std::optional<Timestamp> time_to_next_timer() const;
    void poll_descriptors(bool may_sleep);
    void run_timers();

    std::vector<Task *> _tasks;
    std::vector<Timer *> _timers;
    std::map<int, Watch> _watches;
    std::vector<pollfd> _descriptors;
    weir::File _wakeup_fd;
    std::atomic<bool> _sleeping{false};
    std::atomic<bool> _woken{false};
};

template <typename Condition>
bool Worker::run_tasks(Condition go_on) {
    bool any = false;
    // By index, since a task may add others.
    for (size_t index = 0; index < _tasks.size() && go_on(); ++index)
        if (Task *task = _tasks[index]; task->_scheduled && task->_scheduled.exchange(false)) {
            task->_element->run_task(task);
            any = true;
        }
    return any;
}

} // namespace runner
