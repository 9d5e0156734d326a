// The graph's end of one attached Snort.
#pragma once

#include "io/snort/buffers.hh"
#include "io/snort/channel.hh"
#include "io/snort/link_types.hh"
#include "io/snort/pool_map.hh"

namespace weir::io::snort {

class Session {
  public:
    /// Borrows buffers from `large`, and sends Snort its rings and the pools. Throws on failure.
    Session(File socket, const Hello &hello, const PoolMap &map, BufferPool &large, bool replaying);

    int socket() const { return _socket.get(); }
    bool is_inline() const { return _hello.is_inline != 0; }
    bool wants_flow_notes() const { return _hello.wants_flow_notes != 0; }
    bool wants_labels() const { return _hello.wants_labels != 0; }
    Peer peer() const { return {_hello.child, _process}; }
    bool is_disconnected() const { return _disconnected; }

    /// Snort may not see it before `flush`. There must be a label if it `wants_labels`.
    void send(const Descriptor &descriptor, const Label *label) {
        if (label)
            _outgoing.label(_outgoing_count) = *label;
        _outgoing.descriptor(_outgoing_count++) = descriptor;
        if (_outgoing_count == burst)
            flush();
    }
    void flush();
    unsigned receive(std::array<Reply, burst> &replies) { return _channel.receive(replies); }
    /// The next injected frame. It lasts until `release_injection`.
    const uint8_t *injection() const { return _lent.buffers[_injections % lent_buffers]; }
    void release_injection() { _channel.signals().injections_taken = ++_injections; }
    void count_missed();

    /// Asks for a wake-up. Returns false if replies are already waiting.
    bool sleep_until_below(uint32_t packets);
    /// Reads the socket. Returns false if Snort has closed it.
    bool still_connected();
    /// Tells Snort to stop using the shared packets and to close its socket.
    void disconnect(bool may_return);

  private:
    struct BufferLease {
        explicit BufferLease(BufferPool &from);
        BufferLease(const BufferLease &) = delete;
        BufferLease &operator=(const BufferLease &) = delete;
        ~BufferLease();

        BufferPool &pool;
        std::array<uint8_t *, lent_buffers> buffers{};
    };

    File _socket;
    Hello _hello;
    File _memory;
    Channel _channel;
    BufferLease _lent;
    pid_t _process = peer_of(_socket.get()).pid;
    Requests _outgoing{wants_labels()};
    unsigned _outgoing_count = 0;
    uint32_t _injections = 0;
    uint64_t _missed = 0;
    bool _disconnected = false;
};

void send_refusal(int socket, const std::string &reason);

} // namespace weir::io::snort
