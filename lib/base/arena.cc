#include "weir/arena.hh"

#include "base/poison.hh"

namespace weir::base {

void *Arena::allocate(size_t size) {
    _used += size;
    if (size > block_size / 2)
        return _large_blocks.emplace_back(new std::byte[size]).get();
    const size_t padded = (size + alignment) / alignment * alignment;
    if (padded > _room) {
        _blocks.emplace_back(new std::byte[block_size]);
        ASAN_POISON_MEMORY_REGION(_blocks.back().get(), block_size);
        _room = block_size;
    }
    std::byte *start = _blocks.back().get() + (block_size - _room);
    _room -= padded;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

Bytes Arena::copy(Bytes bytes) {
    auto *start = static_cast<uint8_t *>(allocate(bytes.size));
    std::copy(bytes.begin(), bytes.end(), start);
    return {start, bytes.size};
}

void Arena::reset() {
    for (; !_objects.empty(); _objects.pop_back())
        _objects.back().destroy(_objects.back().address);
    _large_blocks.clear();
    _used = 0;
    if (_blocks.empty())
        return;
    ASAN_POISON_MEMORY_REGION(_blocks.front().get(),
                              _blocks.size() == 1 ? block_size - _room : block_size);
    _blocks.resize(1);
    _room = block_size;
}

} // namespace weir::base
