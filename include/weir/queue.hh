// What a stage knows of the way to its client, and the bytes that it can still take back.
#pragma once

#include "weir/slices.hh"

namespace weir::proxy {

class Exchange;

/// The state of a client's TCP connection. Every size is in bytes.
struct Path {
    /// The congestion window.
    uint64_t window = 0;
    /// Sent, and not yet acknowledged.
    uint64_t in_flight = 0;
    /// What has passed every stage, and waits in Weir or in the kernel.
    uint64_t unsent = 0;
    /// All that the client has acknowledged.
    uint64_t delivered = 0;
    /// The bytes that it acknowledges in a second, over about the last fifth of a second in which
    /// any were on their way. It is 0 until some have been acknowledged.
    uint64_t rate = 0;
    /// Whether data has had to wait for the link or the client, so that `rate` is all that they can
    /// take. Otherwise they can take at least that.
    bool is_saturated = false;
    Time round_trip = 0;
};

/// The bytes of a reply's body that a stage has passed on, and that later stages have not seen yet.
/// They go on a little at a time, as the client takes the earlier ones. Since they wait before any
/// compression, chunking or TLS, the stage can still change them.
class Queue {
  public:
    explicit Queue(Exchange &x) : _exchange(x) {}

    size_t size() const { return _bytes.size(); }
    bool empty() const { return _bytes.empty(); }
    /// The number of bytes that have left, which is the offset of the first one that has not.
    uint64_t sent() const { return _sent; }
    /// How many bytes leave at a time. It grows with the client's rate.
    size_t portion() const;

    /// The bytes that wait. The copy shares their memory.
    const Slices &peek() const { return _bytes; }
    /// Takes back the last `count` bytes, or all if there are fewer. If the stage does not replace
    /// them with as many, it must have cleared the reply's `length`.
    Slices yank(size_t count = SIZE_MAX);
    void append(Slices bytes);
    /// Nothing leaves between these two, not even the end of the body.
    void lock() { _is_locked = true; }
    void unlock();

    /// The body usually ends once the stage has been given its last bytes and the queue is empty.
    /// After `keep_open` it does not end before `close`, so that the stage can append more.
    void keep_open() { _is_open = true; }
    void close();
    /// Asks for more of the body until so many bytes wait, whether or not the client reads.
    void set_capacity(size_t size);
    /// Says how many bytes the stage keeps in memory of its own. They count as waiting, so that the
    /// sender is paused for them too.
    void set_withheld(size_t size);

  private:
    friend class Exchange;

    size_t waiting() const { return size() + _withheld; }
    /// Moves at most `room` bytes to `bytes`, and returns whether the body ends with them.
    bool release(size_t room, Slices &bytes);

    Exchange &_exchange;
    Slices _bytes;
    uint64_t _sent = 0;
    size_t _capacity = 0;
    size_t _withheld = 0;
    /// The reply's head has left the stage.
    bool _is_flowing = false;
    bool _is_locked = false;
    bool _is_open = false;
    bool _has_last = false;
    bool _has_ended = false;
    /// Bytes have left since the stage's last `drained`.
    bool _has_drained = false;
};

} // namespace weir::proxy
