// Receives an interface's packets through memory that is shared with the kernel (TPACKET_V3).
#pragma once

#include <memory>
#include <vector>

#include "file.hh"
#include "live/fanout.hh"
#include "live/interface.hh"
#include "live/offload.hh"

struct tpacket3_hdr;
struct tpacket_block_desc;

namespace weir::live {

struct RingOptions {
    /// The kernel hands over a block when it is full or a millisecond old. It cuts longer packets.
    static constexpr uint64_t block_size = 256 << 10;

    uint64_t size = 64 * mebibyte; ///< of each ring
    unsigned threads = 1;
    Steer steer = Steer::pair;
    bool promiscuous = true;
    bool outbound = true;   ///< also what this host sends
    bool split_tcp = false; ///< merged UDP datagrams are always split
};

/// One thread uses a ring at a time.
class Ring {
  public:
    /// One for each thread, sharing the interface's packets. Throws `std::system_error`.
    static std::vector<std::unique_ptr<Ring>> open(const Interface &interface,
                                                   const RingOptions &options);
    Ring(const Interface &interface, const RingOptions &options);
    ~Ring();

    /// The next frame, with its VLAN tag and checksum in place. It lasts until the next call.
    bool next(Frame &frame);
    bool has_more() const;
    /// Readable when `next` has more, and after the interface went down, until `clear_error`.
    int descriptor() const { return _socket.get(); }
    void clear_error();

    /// Packets that found the ring full.
    uint64_t drops();
    /// Packets in the ring that `next` has not reached.
    uint64_t unread();

  private:
    tpacket_block_desc &block() const;
    tpacket3_hdr *next_header();
    Offload read(tpacket3_hdr &header, Frame &frame) const;
    void poll_statistics();

    File _socket;
    uint16_t _link;
    bool _has_offloads;
    bool _split_tcp;
    size_t _block_count;
    uint8_t *_memory = nullptr;

    size_t _block = 0;
    uint8_t *_packet = nullptr; ///< the next in the block; null until the block is ours
    uint32_t _left = 0;         ///< in the block
    Splitter _splitter;

    uint64_t _stored = 0;
    uint64_t _taken = 0;
    uint64_t _drops = 0;
};

} // namespace weir::live
