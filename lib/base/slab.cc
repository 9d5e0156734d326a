#include "base/slab.hh"

#include <algorithm>

#include "base/poison.hh"
#include "base/prefetch.hh"

namespace weir::base {

Slab::Slab(size_t object_size)
    : _object_size((object_size + cache_line - 1) / cache_line * cache_line) {}

// Clears AddressSanitizer's marks, since the addresses may be mapped again for something else.
Slab::~Slab() {
    for ([[maybe_unused]] void *object : _free) {
        ASAN_UNPOISON_MEMORY_REGION(object, _object_size);
    }
}

size_t Slab::block_size() const {
    constexpr size_t usual_block_size = 64 << 20;
    return std::max(usual_block_size, _object_size);
}

void *Slab::allocate() {
    if (!_free.empty()) {
        void *object = _free.back();
        _free.pop_back();
        ASAN_UNPOISON_MEMORY_REGION(object, _object_size);
        return object;
    }
    if (_blocks.empty() || _used + _object_size > block_size()) {
        _blocks.emplace_back(block_size());
        _used = 0;
    }
    _used += _object_size;
    return static_cast<char *>(_blocks.back().data()) + _used - _object_size;
}

void Slab::release(void *object) {
    ASAN_POISON_MEMORY_REGION(object, _object_size);
    _free.push_back(object);
}

} // namespace weir::base
