// Memory for many objects of one size.
#pragma once

#include <vector>

#include "weir/per_flow.hh"

namespace weir::base {

/// Objects start at cache lines and lie on huge pages, and the one that was released last is reused
/// first. Like the flow table, it keeps its memory until it is destroyed.
class Slab {
  public:
    explicit Slab(size_t object_size);
    Slab(Slab &&) = default;
    ~Slab();

    void *allocate();
    void release(void *object);
    size_t object_size() const { return _object_size; }

  private:
    size_t block_size() const;

    size_t _object_size;
    std::vector<LazyMemory> _blocks;
    size_t _used = 0; ///< bytes of the last block
    std::vector<void *> _free;
};

} // namespace weir::base
