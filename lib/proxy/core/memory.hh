// How much memory the proxy's buffers, exchanges and protocol state take, on all threads together.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weir::proxy::memory {

/// Adds bytes to the total, or takes them off if `size` is negative.
void add(int64_t size);
/// It may lag behind by 64 KB for each other thread.
uint64_t used();

void set_cap(uint64_t size);
uint64_t cap();

/// The backlog at which a sender is paused, until a quarter of it is left. It shrinks once half of
/// the cap is in use, so that slow clients are throttled before any must be closed.
size_t high_water();

/// Counts memory for as long as it exists.
class Charge {
  public:
    explicit Charge(int64_t size) : _size(size) { add(size); }
    Charge(const Charge &) = delete;
    Charge &operator=(const Charge &) = delete;
    ~Charge() { add(-_size); }

  private:
    int64_t _size;
};

} // namespace weir::proxy::memory
