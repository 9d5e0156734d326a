#include "io/capture/buffer.hh"

#include <utility>

namespace weir::io::capture {

Buffer::Buffer(size_t chunk_size)
    : _chunk_size(chunk_size), _chunk(new Chunk(chunk_size)), _unread{_chunk->_bytes.get(), 0} {}

Buffer::Room Buffer::make_room(size_t wanted) {
    wanted = std::max(wanted, _unread.size + 1);
    const bool lent = _chunk->_claims.load(std::memory_order_acquire) != _claims;
    if (!lent && wanted <= _chunk->_capacity) {
        move_unread_to(*_chunk);
    } else if (wanted > _unread.size + room().size) {
        auto *fresh = new Chunk(std::max(wanted, _chunk_size));
        move_unread_to(*fresh);
        std::exchange(_chunk, fresh)->release(std::exchange(_claims, Chunk::all_claims));
    }
    return room();
}

void Buffer::extend_over(Bytes more) {
    if (!_chunk_end)
        _chunk_end = _unread.end();
    _unread = {more.data - _unread.size, _unread.size + more.size};
}

void Buffer::end_extension() {
    if (!_chunk_end)
        return;
    const Bytes rest = std::exchange(_unread, {std::exchange(_chunk_end, nullptr), 0});
    std::memcpy(make_room(rest.size).data, rest.data, rest.size);
    commit(rest.size);
}

Buffer::Room Buffer::room() const {
    const size_t used = _unread.end() - _chunk->_bytes.get();
    return {_chunk->_bytes.get() + used, _chunk->_capacity - used};
}

void Buffer::move_unread_to(Chunk &chunk) {
    // A large record arrives in many reads, and moves only before the first.
    if (_unread.data != chunk._bytes.get())
        std::memmove(chunk._bytes.get(), _unread.data, _unread.size);
    _unread.data = chunk._bytes.get();
}

} // namespace weir::io::capture
