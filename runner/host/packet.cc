#include <click/packet.hh>

namespace {

// AddressSanitizer can only see a use after `kill` if the memory is really freed.
#if defined(__SANITIZE_ADDRESS__)
#define RUNNER_POOL_SIZE 0
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define RUNNER_POOL_SIZE 0
#endif
#endif
#ifndef RUNNER_POOL_SIZE
#define RUNNER_POOL_SIZE 4096
#endif

constexpr unsigned pool_size = RUNNER_POOL_SIZE;
constexpr size_t pooled_buffer_size = 2048;

thread_local unsigned char *spare_buffers[pool_size + 1];
thread_local unsigned spare_count = 0;

void recycle_buffer(unsigned char *buffer, size_t, void *) {
    if (spare_count == pool_size)
        delete[] buffer;
    else
        spare_buffers[spare_count++] = buffer;
}

} // namespace

__thread Packet *Packet::_pool = nullptr;
__thread unsigned Packet::_pool_room = pool_size;
void (*Packet::_dirty)(Packet &) = nullptr;

WritablePacket *Packet::allocate() {
    auto *packet = new WritablePacket();
    if (_dirty) {
        _pool_room = 0; // no pooling, so that every packet is made here
        _dirty(*packet);
    }
    return packet;
}

void Packet::deallocate() {
    delete static_cast<WritablePacket *>(this);
}

void Packet::release_buffer() {
    if (_original)
        _original->kill();
    else
        delete[] _buffer;
}

WritablePacket *Packet::make(uint32_t headroom, const void *data, uint32_t length,
                             uint32_t tailroom, bool clear) {
    const size_t size = size_t{headroom} + length + tailroom;
    if (size > INT32_MAX)
        return nullptr;
    const bool pooled = pool_size > 0 && size <= pooled_buffer_size;
    unsigned char *buffer = pooled && spare_count > 0
                                ? spare_buffers[--spare_count]
                                : new unsigned char[pooled ? pooled_buffer_size : size];
    if (data)
        memcpy(buffer + headroom, data, length);
    return make(buffer + headroom, length, pooled ? recycle_buffer : nullptr, nullptr,
                static_cast<int>(headroom), static_cast<int>(tailroom), clear);
}

Packet *Packet::clone() {
    Packet *copy = make(_data, _length, nullptr, nullptr, static_cast<int>(headroom()),
                        static_cast<int>(tailroom()), false);
    copy->_notes = _notes;
    copy->_original = _original ? _original : this;
    ++copy->_original->_users;
    return copy;
}

WritablePacket *Packet::uniqueify() {
    if (!shared())
        return static_cast<WritablePacket *>(this);
    WritablePacket *copy = make(headroom(), nullptr, _length, tailroom(), false);
    if (copy) {
        memcpy(copy->_buffer, _buffer, _buffer_length);
        copy->_notes = _notes;
        for (auto *header : {&copy->_notes.mac, &copy->_notes.network, &copy->_notes.transport})
            if (*header)
                *header = copy->_buffer + (*header - _buffer);
    }
    kill();
    return copy;
}
