// Lets any thread have the packet threads stand still, without a lock on their path.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

namespace weir::io {

/// A packet thread raises its own flag and then reads the gate's; `close_for` does the reverse. So
/// one of them sees the other, and a packet thread writes nothing that is shared.
class Gate {
    struct alignas(64) ThreadSlot {
        std::atomic<bool> busy{false};
    };

  public:
    explicit Gate(unsigned threads) : _slots(threads) {}

    /// While it lasts, its thread may change what `close_for` reads. Turns do not nest.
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
