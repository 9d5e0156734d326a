// A job that a background thread asks one of the host's threads to run, in steps.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

namespace weir::apps {

/// The background thread could pause the engines itself. But it shares its core, so packets would
/// wait for as long as the scheduler kept it off that core.
class EngineJob {
  public:
    /// Returns true if it was the last step. Must not throw.
    using Step = std::function<bool()>;
    /// Runs a job while the engines stand still.
    using Pause = void (*)(const std::function<void()> &);

    static constexpr unsigned idle_msec = 50, busy_msec = 1;

    explicit EngineJob(Pause pause) : _pause(pause) {}

    /// Returns after the last step. If nobody calls `poll`, as when a run is ending, the calling
    /// thread takes the steps itself.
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
