// A value that one thread replaces while others use it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

namespace weir::proxy {

template <typename T>
class Latest {
  public:
    Latest() = default;
    explicit Latest(T value) { set(std::move(value)); }

    void set(T value) {
        std::shared_ptr<const T> other = std::make_shared<T>(std::move(value));
        const std::lock_guard lock(_mutex);
        _value.swap(other);
        ++_generation;
    }
    /// Null before the first `set`.
    std::shared_ptr<const T> get() const {
        const std::lock_guard lock(_mutex);
        return _value;
    }
    /// Returns whether there has been a `set` since the last call with `seen`. It takes no lock.
    bool has_changed(unsigned &seen) const {
        const unsigned generation = _generation.load(std::memory_order_acquire);
        return std::exchange(seen, generation) != generation;
    }

  private:
    mutable std::mutex _mutex;
    std::shared_ptr<const T> _value;
    std::atomic<unsigned> _generation = 0;
};

} // namespace weir::proxy
