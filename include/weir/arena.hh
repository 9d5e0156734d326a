// Memory for what events point to.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/bytes.hh"

namespace weir::base {

/// Hands out memory that is all freed at once. An object never moves.
class Arena {
  public:
    Arena() = default;
    Arena(const Arena &) = delete;
    Arena &operator=(const Arena &) = delete;
    ~Arena() { reset(); }

    template <typename T, typename... Arguments>
    T &make(Arguments &&...arguments) {
        static_assert(alignof(T) <= alignment);
        T *object = new (allocate(sizeof(T))) T(std::forward<Arguments>(arguments)...);
        if constexpr (!std::is_trivially_destructible_v<T>)
            _objects.push_back({object, [](void *made) { static_cast<T *>(made)->~T(); }});
        return *object;
    }
    Bytes copy(Bytes bytes);

    /// The number of bytes that were handed out since the last `reset`.
    size_t used() const { return _used; }
    /// Destroys every object. It keeps one block of memory for the next ones.
    void reset();

  private:
    static constexpr size_t alignment = alignof(std::max_align_t);
    static constexpr size_t block_size = 256 << 10;

    struct Object {
        void *address;
        void (*destroy)(void *);
    };
    using Block = std::unique_ptr<std::byte[]>;

    void *allocate(size_t size);

    std::vector<Object> _objects;
    std::vector<Block> _blocks;       ///< each has `block_size` bytes, and the last is being filled
    std::vector<Block> _large_blocks; ///< each holds one allocation
    size_t _room = 0;                 ///< bytes left in the last of `_blocks`
    size_t _used = 0;
};

} // namespace weir::base
