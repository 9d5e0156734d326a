// Work that a spare thread has one of the host's threads do, in steps.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

namespace weir::apps {

/// A spare thread could stop the engines itself. But it shares its core, and packets would wait
/// for as long as the scheduler kept it off that core.
class EngineJob {
  public:
    /// Returns true when it is the last. Must not throw.
    using Step = std::function<bool()>;
    /// Runs a job while the engines stand still.
    using Pause = void (*)(const std::function<void()> &);

    static constexpr unsigned idle_msec = 50, busy_msec = 1;

    explicit EngineJob(Pause pause) : _pause(pause) {}

    /// Returns after the last step. It takes them itself if nobody polls, as when a run is ending.
    void run(Step step);
    /// Takes one step, if there is any, and never waits for the other thread. Returns the
    /// milliseconds until the next call is due.
    unsigned poll();

  private:
    void take_step();

    Pause _pause;
    std::mutex _mutex;
    std::condition_variable _finished;
    Step _step;
    uint64_t _steps_taken = 0;
};

} // namespace weir::apps
