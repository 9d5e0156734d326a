// The clock of one proxy thread, and the work that waits for a time or for the end of a round.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/file.hh"
#include "proxy/core/list.hh"
#include "weir/bytes.hh"

namespace weir::proxy {

class Scheduler;

/// An object that can be destroyed at the end of the round, when no call can still be using it.
class Retirable {
  public:
    Retirable() = default;
    Retirable(const Retirable &) = delete;
    Retirable &operator=(const Retirable &) = delete;
    virtual ~Retirable() = default;
};

/// Work that runs once however often it is deferred, and never inside the call that defers it.
class Deferred {
  public:
    virtual void run_deferred() = 0;
    bool is_deferred() const { return _hook.is_linked(); }

  protected:
    ~Deferred() = default;

  private:
    friend class Scheduler;
    ListHook<Deferred> _hook{this};
};

/// Postponing a timer only changes its deadline, and it is filed again when the old one comes. So a
/// timeout that is pushed back at every request costs next to nothing.
class Timer {
  public:
    Timer(Scheduler &scheduler, std::function<void()> action)
        : _scheduler(scheduler), _action(std::move(action)) {}
    Timer(const Timer &) = delete;
    Timer &operator=(const Timer &) = delete;
    ~Timer();

    void set(Time deadline) {
        _deadline = deadline;
        if (deadline < _filed_for)
            file();
    }
    void set_after(Time delay);
    void cancel() { _deadline = never; }
    bool is_set() const { return _deadline != never; }

  private:
    friend class Scheduler;
    void file();
    void unfile();

    Scheduler &_scheduler;
    std::function<void()> _action;
    Time _deadline = never;
    Time _filed_for = never;
    std::multimap<Time, Timer *>::iterator _place;
};

/// Takes work from other threads. They may keep it after the scheduler has gone.
class Mailbox {
  public:
    Mailbox();

    void post(std::function<void()> job);
    /// It is readable while there is mail.
    int descriptor() const { return _event.get(); }
    void deliver();

  private:
    File _event;
    std::mutex _mutex;
    std::vector<std::function<void()>> _jobs;
};

class Scheduler {
  public:
    Scheduler() = default;
    ~Scheduler() { destroy_retired(); }

    /// The time at which this round began, on a steady clock and since 1970.
    Time now() const { return _now; }
    Time wall_time() const { return _wall_time; }
    const std::shared_ptr<Mailbox> &mailbox() const { return _mailbox; }

    void defer(Deferred &work) {
        if (!work.is_deferred())
            _this_round.push_back(work._hook);
    }
    /// For work that could go on for ever, and so must let other connections have a turn.
    void defer_to_next_round(Deferred &work) {
        if (!work.is_deferred())
            _next_round.push_back(work._hook);
    }
    void retire(std::unique_ptr<Retirable> object) { _retired.push_back(std::move(object)); }
    /// For an object that owns itself.
    void retire(Retirable *object) { _retired.emplace_back(object); }

    void begin_round(Time now, Time wall_time);
    /// Runs the timers that are due and the deferred work, and destroys what was retired.
    void end_round();
    /// The same, without the timers.
    void settle();
    /// Destroys what was retired, and runs nothing.
    void destroy_retired();
    /// When the next round is needed even if nothing arrives.
    Time next_deadline() const;

  private:
    friend class Timer;
    void run_timers();

    Time _now = 0;
    Time _wall_time = 0;
    std::multimap<Time, Timer *> _timers;
    List<Deferred> _this_round;
    List<Deferred> _next_round;
    std::vector<std::unique_ptr<Retirable>> _retired;
    std::shared_ptr<Mailbox> _mailbox = std::make_shared<Mailbox>();
};

inline void Timer::set_after(Time delay) {
    set(_scheduler.now() + delay);
}

} // namespace weir::proxy
