#include "apps/function/engine_job.hh"

#include <chrono>

namespace weir::apps {

void EngineJob::run(Step step) {
    constexpr std::chrono::milliseconds timeout{10 * idle_msec};
    std::unique_lock lock(_mutex);
    _step = std::move(step);
    for (uint64_t seen = _steps_taken; !_finished.wait_for(lock, timeout, [&] { return !_step; });
         seen = _steps_taken)
        if (_steps_taken == seen)
            while (_step)
                take_step();
}

unsigned EngineJob::poll() {
    const std::unique_lock lock(_mutex, std::try_to_lock);
    if (!lock || !_step)
        return idle_msec;
    take_step();
    if (_step)
        return busy_msec;
    _finished.notify_one();
    return idle_msec;
}

void EngineJob::take_step() {
    ++_steps_taken;
    _pause([this] {
        if (_step())
            _step = nullptr;
    });
}

} // namespace weir::apps
