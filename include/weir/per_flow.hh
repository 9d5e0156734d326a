// Per-flow state for a subscriber.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weir/namespaces.hh"

namespace weir::base {

/// Zeroed address space that costs memory only where it is touched.
class LazyMemory {
  public:
    /// Throws `std::system_error` if the address space is refused.
    explicit LazyMemory(size_t size);
    LazyMemory(LazyMemory &&other) noexcept;
    LazyMemory &operator=(LazyMemory &&other) noexcept;
    ~LazyMemory();

    void *data() const { return _data; }

  private:
    void *_data;
    size_t _size;
};

/// Where an array with one entry for each flow slot lies.
struct SlotArray {
    const void *first = nullptr;
    size_t entry_size = 0;
};

/// One `T` for each of an engine's flow slots, all zero at first. Slots are reused, so reset the
/// entry in `Subscriber::forget`.
template <typename T>
class PerFlow {
    static_assert(std::is_trivially_copyable_v<T>, "entries are never constructed or destroyed");

  public:
    explicit PerFlow(uint32_t capacity) : _memory(sizeof(Entry) * capacity) {}

    T &operator[](uint32_t slot) { return data()[slot]; }
    const T &operator[](uint32_t slot) const { return data()[slot]; }
    T *data() const { return static_cast<T *>(_memory.data()); }
    SlotArray array() const { return {data(), sizeof(Entry)}; }

  private:
    struct Entry {
        T value;
    };
    LazyMemory _memory;
};

} // namespace weir::base
