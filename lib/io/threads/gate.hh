// Lets any thread pause the packet threads, without a lock on the packet path.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

namespace weir::io {

/// A packet thread sets its own `busy` flag and then reads `_closed`; `close_for` does the reverse.
/// So at least one of them sees the other, and a packet thread writes only to its own cache line.
class Gate {
    struct alignas(64) ThreadSlot {
        std::atomic<bool> busy{false};
    };

  public:
    explicit Gate(unsigned threads) : _slots(threads) {}

    /// A packet thread holds one while it changes state that a `close_for` job may read. Turns must
    /// not be nested.
    class Turn {
      public:
        Turn(Gate &gate, unsigned thread) : _slot(gate._slots[thread]) {
            _slot.busy = true;
            if (gate._closed)
                gate.wait_at(_slot);
        }
        ~Turn() { _slot.busy.store(false, std::memory_order_release); }
        Turn(const Turn &) = delete;
        Turn &operator=(const Turn &) = delete;

      private:
        ThreadSlot &_slot;
    };

    /// Runs `job` once every turn has ended, and starts none meanwhile. It may be called from a
    /// job, but not during a turn.
    void close_for(const std::function<void()> &job);

  private:
    void wait_at(ThreadSlot &slot);

    std::vector<ThreadSlot> _slots;
    std::atomic<bool> _closed{false};
    std::recursive_mutex _mutex; ///< held for as long as it is closed
};

} // namespace weir::io
