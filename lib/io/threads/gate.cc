#include "io/threads/gate.hh"

#include <chrono>
#include <thread>

namespace weir::io {

void Gate::wait_at(ThreadSlot &slot) {
    slot.busy = false;
    const std::lock_guard lock(_mutex);
    slot.busy = true;
}

void Gate::close_for(const std::function<void()> &job) {
    const std::lock_guard lock(_mutex);
    if (_closed)
        return job();

    struct Opener {
        std::atomic<bool> &closed;
        ~Opener() { closed = false; }
    } const opener{_closed};
    _closed = true;
    // A turn is one batch, unless its thread is held up by a slow disk or pipe.
    for (const ThreadSlot &slot : _slots)
        while (slot.busy)
            std::this_thread::sleep_for(std::chrono::microseconds(20));
    job();
}

} // namespace weir::io
