#include "weir/slices.hh"

#include <new>
#include <utility>

#include "proxy/core/memory.hh"

namespace weir::proxy {
namespace {

void destroy(Block *block) {
    memory::add(-static_cast<int64_t>(sizeof(Block) + block->capacity));
    ::operator delete(block);
}

/// The blocks of one thread. It has no destructor, because slices may outlive the thread's objects.
struct BlockStore {
    static constexpr size_t max_spares = 16;

    Block *filling; ///< All queues of the thread add their new bytes here.
    Block *spares[max_spares];
    size_t spare_count;
    bool is_open;
};
thread_local BlockStore block_store;

/// Lets the thread's store keep blocks until the thread ends.
struct BlockStoreLease {
    BlockStoreLease() { block_store.is_open = true; }
    ~BlockStoreLease() {
        block_store.is_open = false;
        if (Block *filling = std::exchange(block_store.filling, nullptr))
            filling->release();
        while (block_store.spare_count != 0)
            destroy(block_store.spares[--block_store.spare_count]);
    }
};

bool is_unshared(const Block &block) {
    return block.references.load(std::memory_order_acquire) == 1;
}

bool wastes_its_block(const Slice &slice) {
    return slice.block->capacity == Block::standard_size && slice.size < Block::standard_size / 4;
}

} // namespace

Block *Block::make(uint32_t capacity) {
    BlockStore &store = block_store;
    if (capacity == standard_size && store.spare_count != 0)
        return new (store.spares[--store.spare_count]) Block{1, capacity, 0};
    auto *block = new (::operator new(sizeof(Block) + capacity)) Block{1, capacity, 0};
    memory::add(sizeof(Block) + capacity);
    return block;
}

void Block::release() {
    if (references.fetch_sub(1, std::memory_order_acq_rel) != 1)
        return;
    BlockStore &store = block_store;
    if (capacity == standard_size && store.is_open && store.spare_count < BlockStore::max_spares)
        store.spares[store.spare_count++] = this;
    else
        destroy(this);
}

Slices &Slices::operator=(Slices other) noexcept {
    clear();
    steal(other);
    return *this;
}

void Slices::steal(Slices &other) {
    std::copy_n(other._inline, inline_capacity, _inline);
    _slices = other._slices == other._inline ? _inline : other._slices;
    _first = other._first;
    _last = other._last;
    _capacity = other._capacity;
    _size = other._size;
    other._slices = other._inline;
    other.reset();
}

/// Empties the queue without releasing its slices.
void Slices::reset() {
    if (_slices != _inline)
        delete[] _slices;
    _slices = _inline;
    _first = _last = 0;
    _capacity = inline_capacity;
    _size = 0;
}

void Slices::clear() {
    for (const Slice &slice : *this)
        slice.block->release();
    reset();
}

void Slices::push(Slice slice) {
    if (_last != _first) {
        Slice &back = _slices[_last - 1];
        if (back.block == slice.block && back.offset + back.size == slice.offset) {
            back.size += slice.size;
            _size += slice.size;
            return slice.block->release();
        }
    }
    if (_last == _capacity) {
        const uint32_t count = _last - _first;
        const uint32_t capacity = std::max(2 * count, 16U);
        auto *larger = new Slice[capacity];
        std::copy(begin(), end(), larger);
        if (_slices != _inline)
            delete[] _slices;
        _slices = larger;
        _first = 0;
        _last = count;
        _capacity = capacity;
    }
    _slices[_last++] = slice;
    _size += slice.size;
}

Slices::Room Slices::room(size_t size) {
    Block *&block = block_store.filling;
    if (block && is_unshared(*block))
        block->filled = 0;
    if (!block || block->capacity - block->filled < size) {
        static thread_local const BlockStoreLease lease;
        Block *old =
            std::exchange(block, Block::make(std::max<size_t>(size, Block::standard_size)));
        if (old)
            old->release();
    }
    return {block->bytes() + block->filled, block->capacity - block->filled};
}

void Slices::commit(size_t size) {
    if (size == 0)
        return;
    Block *block = block_store.filling;
    block->retain();
    push({block, std::exchange(block->filled, block->filled + size), static_cast<uint32_t>(size)});
}

void Slices::append(std::string_view text) {
    while (!text.empty()) {
        const Room space = room(1);
        const size_t size = text.copy(space.bytes, space.size);
        commit(size);
        text.remove_prefix(size);
    }
}

void Slices::append(const Slices &other) {
    for (const Slice &slice : other) {
        slice.block->retain();
        push(slice);
    }
}

void Slices::take_from(Slices &other, size_t count) {
    while (count != 0 && !other.empty()) {
        Slice &front = other._slices[other._first];
        const auto size = static_cast<uint32_t>(std::min<size_t>(front.size, count));
        if (size < front.size)
            front.block->retain();
        push({front.block, front.offset, size});
        front.offset += size;
        other._first += (front.size -= size) == 0;
        other._size -= size;
        count -= size;
    }
    if (other.empty())
        other.reset();
}

void Slices::drop(size_t count) {
    if (count >= _size)
        return clear();
    _size -= count;
    for (; count >= _slices[_first].size; ++_first) {
        count -= _slices[_first].size;
        _slices[_first].block->release();
    }
    _slices[_first].offset += count;
    _slices[_first].size -= count;
}

void Slices::copy_to(char *to, size_t count) const {
    for (const Slice *slice = begin(); count != 0; ++slice) {
        const size_t size = slice->text().copy(to, count);
        to += size;
        count -= size;
    }
}

std::string Slices::text(size_t limit) const {
    std::string copy(std::min(limit, _size), '\0');
    copy_to(copy.data(), copy.size());
    return copy;
}

void Slices::compact() {
    uint32_t start = _last;
    uint32_t size = 0;
    while (start != _first && wastes_its_block(_slices[start - 1]))
        size += _slices[--start].size;
    if (size == 0)
        return;

    // The block from the last call may have room. A new one gets some for the next call.
    Block *block = start != _first ? _slices[start - 1].block : nullptr;
    if (block && is_unshared(*block) && block->capacity - block->filled >= size)
        block->retain();
    else
        block = Block::make(size + std::clamp(size, 256U, 8192U));
    const uint32_t offset = block->filled;
    for (uint32_t at = start; at != _last; ++at) {
        block->filled += _slices[at].text().copy(block->bytes() + block->filled, size);
        _slices[at].block->release();
    }
    _last = start;
    _size -= size;
    push({block, offset, size});
}

Slices Slices::flattened() const {
    Slices copy;
    if (empty())
        return copy;
    Block *block = Block::make(_size);
    copy_to(block->bytes(), block->filled = _size);
    copy.push({block, 0, block->filled});
    return copy;
}

} // namespace weir::proxy
