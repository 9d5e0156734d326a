// Snort's end of one connection to a graph: the socket, the rings and the packet memory.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>

#include "io/snort/channel.hh"

namespace weir::io::snort {

/// The graph said no. Trying again would not help.
struct Refused : std::runtime_error {
    explicit Refused(const Refusal &refusal);
};

class Attachment {
  public:
    /// Connects and sends the `Hello`. Null if no graph is listening. Throws if one is, but this
    /// user may not open its socket.
    static std::unique_ptr<Attachment> call(const sockaddr_un &address, const Hello &hello);

    int socket() const { return _socket.get(); }
    /// Takes in what the graph has said. Returns false if it has hung up. Throws `Refused`.
    bool listen();
    /// Whether the graph has sent the rings and all segments. The methods below require that.
    bool is_complete() const { return _channel && _segments == _welcome.segments; }

    Channel &channel() { return *_channel; }
    bool is_replaying() const { return _welcome.replaying != 0; }
    /// Throws unless the bytes lie in the packet memory.
    uint8_t *bytes_at(uint64_t offset, uint32_t size) const {
        if (offset + size > _welcome.span)
            throw std::runtime_error("the graph sent a corrupt descriptor");
        return _packets + offset;
    }
    /// Prefetches a packet, since its bytes are in the cache of the graph's core and Snort will
    /// read them all.
    [[gnu::always_inline]] void prefetch(const Descriptor &descriptor) const {
        const uint32_t size = std::min<uint32_t>(descriptor.length, 2048);
        for (uint32_t at = 0; at < size; at += RTE_CACHE_LINE_SIZE)
            __builtin_prefetch(_packets + descriptor.offset + at);
    }

    /// The graph may not see it before `flush`.
    void reply(const Reply &reply) {
        _replies[_reply_count++] = reply;
        if (_reply_count == burst)
            flush();
    }
    /// An urgent flush wakes the graph even if it asked not to be woken yet.
    void flush(bool urgent = false);
    /// Returns false if the graph frees no lent buffer in time.
    bool inject(uint32_t handle, Bytes frame, bool reverse);

  private:
    Attachment(File socket, const Hello &hello)
        : _socket(std::move(socket)), _slots_each(Requests(hello.wants_labels != 0).slots_each()) {}

    File _socket;
    uint32_t _slots_each; ///< of the ring, for one descriptor
    Welcome _welcome;
    std::unique_ptr<Channel> _channel;
    std::optional<Area> _area;
    uint8_t *_packets = nullptr;
    uint32_t _segments = 0;
    std::array<Reply, burst> _replies{};
    unsigned _reply_count = 0;
    uint32_t _injections = 0;
};

} // namespace weir::io::snort
