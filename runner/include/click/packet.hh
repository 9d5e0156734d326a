#pragma once
#include <click/glue.hh>
#include <click/timestamp.hh>

class WritablePacket;

/// A view of a buffer, with annotations. Clones share the buffer, and the last to die frees it.
/// A packet and its clones stay on one thread.
class Packet {
  public:
    enum { default_headroom = 64, anno_size = 48 };
    using buffer_destructor_type = void (*)(unsigned char *buffer, size_t size, void *argument);

    /// These copy `data`, unless it is null. Without `clear`, annotations and header pointers
    /// start with arbitrary values.
    [[nodiscard]] static WritablePacket *make(uint32_t headroom, const void *data, uint32_t length,
                                              uint32_t tailroom, bool clear = true);
    [[nodiscard]] static WritablePacket *make(const void *data, uint32_t length) {
        return make(default_headroom, data, length, 0);
    }
    [[nodiscard]] static WritablePacket *make(uint32_t length) { return make(nullptr, length); }
    /// Wraps the caller's memory. A null destructor means `delete[]`.
    [[nodiscard]] static WritablePacket *make(unsigned char *data, uint32_t length,
                                              buffer_destructor_type destructor,
                                              void *argument = nullptr, int headroom = 0,
                                              int tailroom = 0, bool clear = true);
    static void empty_destructor(unsigned char *, size_t, void *) {}

    void kill();
    bool shared() const { return _original || _users > 1; }
    [[nodiscard]] Packet *clone();
    /// Gives up this packet for one whose buffer no other packet shares.
    [[nodiscard]] WritablePacket *uniqueify();

    const unsigned char *data() const { return _data; }
    const unsigned char *end_data() const { return _data + _length; }
    uint32_t length() const { return _length; }
    const unsigned char *buffer() const { return _buffer; }
    uint32_t buffer_length() const { return _buffer_length; }
    uint32_t headroom() const { return _data - _buffer; }
    uint32_t tailroom() const { return _buffer_length - headroom() - _length; }
    /// Removes bytes from the end.
    void take(uint32_t length) { _length -= length < _length ? length : _length; }
    /// Removes bytes from the front.
    void pull(uint32_t length) {
        _data += length < _length ? length : _length;
        take(length);
    }

    bool has_mac_header() const { return _notes.mac; }
    const unsigned char *mac_header() const { return _notes.mac; }
    int mac_header_offset() const { return static_cast<int>(_notes.mac - _data); }
    void set_mac_header(const unsigned char *header) { _notes.mac = header; }
    void set_mac_header(const unsigned char *header, uint32_t length) {
        _notes.mac = header;
        _notes.network = header + length;
    }
    bool has_network_header() const { return _notes.network; }
    const unsigned char *network_header() const { return _notes.network; }
    int network_header_offset() const { return static_cast<int>(_notes.network - _data); }
    void set_network_header(const unsigned char *header, uint32_t length) {
        _notes.network = header;
        _notes.transport = header + length;
    }
    bool has_transport_header() const { return _notes.transport; }
    const unsigned char *transport_header() const { return _notes.transport; }

    const Timestamp &timestamp_anno() const { return _notes.time; }
    Timestamp &timestamp_anno() { return _notes.time; }
    void set_timestamp_anno(const Timestamp &time) { _notes.time = time; }

    /// Offsets are in bytes.
    uint8_t anno_u8(int offset) const { return load<uint8_t>(offset); }
    uint16_t anno_u16(int offset) const { return load<uint16_t>(offset); }
    uint32_t anno_u32(int offset) const { return load<uint32_t>(offset); }
    uint64_t anno_u64(int offset) const { return load<uint64_t>(offset); }
    void set_anno_u8(int offset, uint8_t value) { store(offset, value); }
    void set_anno_u16(int offset, uint16_t value) { store(offset, value); }
    void set_anno_u32(int offset, uint32_t value) { store(offset, value); }
    void set_anno_u64(int offset, uint64_t value) { store(offset, value); }

    Packet *next() const { return _notes.next; }
    void set_next(Packet *packet) { _notes.next = packet; }
    Packet *prev() const { return _notes.prev; }
    void set_prev(Packet *packet) { _notes.prev = packet; }

    Packet(const Packet &) = delete;
    Packet &operator=(const Packet &) = delete;

  private:
    friend class WritablePacket;
    friend class runner::Stress;

    /// What `make` clears.
    struct Notes {
        Packet *next, *prev;
        Timestamp time;
        const unsigned char *mac, *network, *transport;
        unsigned char bytes[anno_size];
    };

    Packet() = default;
    ~Packet() = default;

    template <typename T>
    T load(int offset) const {
        assert(offset >= 0 && offset + sizeof(T) <= anno_size);
        T value;
        memcpy(&value, _notes.bytes + offset, sizeof value);
        return value;
    }
    template <typename T>
    void store(int offset, T value) {
        assert(offset >= 0 && offset + sizeof(T) <= anno_size);
        memcpy(_notes.bytes + offset, &value, sizeof value);
    }

    static WritablePacket *allocate();
    void deallocate();
    void release_buffer();

    /// This thread's free packets, linked through `next`, and how many more the pool may hold.
    [[gnu::tls_model("initial-exec")]] static __thread Packet *_pool;
    [[gnu::tls_model("initial-exec")]] static __thread unsigned _pool_room;
    /// If set, it fills the fields that `make` may leave uncleared with garbage. See `Stress`.
    static void (*_dirty)(Packet &packet);

    unsigned char *_data;
    uint32_t _length;
    uint32_t _users; ///< this packet, if alive, and its clones
    Notes _notes;
    unsigned char *_buffer;
    uint32_t _buffer_length;
    Packet *_original; ///< for a clone, the packet that owns the buffer
    buffer_destructor_type _destructor;
    void *_argument;
};

class WritablePacket : public Packet {
  public:
    unsigned char *data() const { return _data; }
    unsigned char *end_data() const { return _data + _length; }

  private:
    friend class Packet;
    WritablePacket() = default;
    ~WritablePacket() = default;
};

inline WritablePacket *Packet::make(unsigned char *data, uint32_t length,
                                    buffer_destructor_type destructor, void *argument, int headroom,
                                    int tailroom, bool clear) {
    auto *packet = static_cast<WritablePacket *>(_pool);
    if (likely(packet)) {
        _pool = packet->next();
        ++_pool_room;
    } else {
        packet = allocate();
    }
    packet->_data = data;
    packet->_length = length;
    packet->_users = 1;
    packet->_buffer = data - headroom;
    packet->_buffer_length = headroom + length + tailroom;
    packet->_original = nullptr;
    packet->_destructor = destructor;
    packet->_argument = argument;
    if (clear) {
        // In two parts, since GCC turns one large block into a slow `rep stos`.
        Notes &notes = packet->_notes;
        notes.next = notes.prev = nullptr;
        notes.time = {};
        notes.mac = notes.network = notes.transport = nullptr;
        memset(notes.bytes, 0, anno_size);
    }
    return packet;
}

inline void Packet::kill() {
    if (unlikely(--_users))
        return;
    if (likely(_destructor))
        _destructor(_buffer, _buffer_length, _argument);
    else
        release_buffer();
    if (unlikely(!_pool_room))
        return deallocate();
    --_pool_room;
    set_next(_pool);
    _pool = this;
}
