// One thread's share of an interface's packets, as they were on the wire.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "io/live/block_ring.hh"
#include "io/live/fanout.hh"
#include "io/live/offload.hh"

namespace weir::io::live {

struct RingOptions {
    uint64_t size = 64 * mebibyte; ///< of each ring
    unsigned threads = 1;
    Steer steer = Steer::pair;
    bool promiscuous = true;
    bool outbound = true;     ///< also what this host sends
    bool split_tcp = false;   ///< merged UDP datagrams are always split
    bool low_latency = false; ///< a packet waits up to 1 ms for others, not up to 16 ms
};

/// A ring must not fill up while its reader pauses, which needs either a long block timeout or many
/// blocks. It must also hold merged frames, which needs large blocks. Low latency rules out the
/// long timeout, so it then uses two `BlockRing`s: one of many small blocks, and one for long
/// frames alone. Their packets are merged by time.
///
/// One thread uses a ring at a time.
class Ring {
  public:
    /// One for each thread, sharing the interface's packets. Throws `std::system_error`.
    static std::vector<std::unique_ptr<Ring>> open(const NetworkInterface &interface,
                                                   const RingOptions &options);
    Ring(const NetworkInterface &interface, const RingOptions &options);

    /// The next frame, with its VLAN tag and checksum in place. It lasts until the next call.
    bool next(Frame &frame);
    /// Whether packets have arrived that `next` has not given yet.
    bool has_more() const;
    /// A descriptor to wait on after `next` has failed. It becomes readable when there are more
    /// packets. It is also readable after the interface went down, until `clear_error`.
    int descriptor() const { return _long_frames ? _either.get() : _frames.descriptor(); }
    void clear_error();

    Losses losses();
    /// Packets in the ring that `next` has not reached.
    uint64_t unread();

  private:
    tpacket3_hdr *take_header();
    BlockRing *ring_with_oldest();
    Offload read(tpacket3_hdr &header, Frame &frame) const;

    BlockRing _frames;
    std::optional<BlockRing> _long_frames;
    File _either; ///< an edge-triggered epoll instance over both
    uint16_t _link;
    bool _has_offloads;
    bool _split_tcp;
    Splitter _splitter;
};

} // namespace weir::io::live
