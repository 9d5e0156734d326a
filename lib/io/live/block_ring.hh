// One packet socket, and the blocks of memory that it shares with the kernel (TPACKET_V3).
#pragma once

#include <linux/filter.h>

#include <vector>

#include "base/file.hh"
#include "base/network_interface.hh"
#include "weir/bytes.hh"

struct tpacket3_hdr;
struct tpacket_block_desc;

namespace weir::io::live {

/// The kernel hands a block over when it is full or `age_msec` old, and truncates a packet that is
/// larger than a block. So a ring that is not read can fill up within `size / block_size` times
/// that age, no matter how few packets come.
struct Geometry {
    uint64_t size;
    uint32_t block_size;
    uint32_t age_msec;
};

/// Frames that never reached the reader.
struct Losses {
    uint64_t drops = 0;       ///< all of them
    uint64_t undescribed = 0; ///< those that were merged in a way that the kernel cannot describe

    Losses &operator+=(const Losses &other) {
        drops += other.drops;
        undescribed += other.undescribed;
        return *this;
    }
};

Time time_of(const tpacket3_hdr &header);

/// The constructor, `fan_out` and `accept` throw `std::system_error` if they fail.
class BlockRing {
  public:
    /// It takes no packet until `accept` is called.
    BlockRing(const NetworkInterface &interface, Geometry geometry, bool promiscuous);
    ~BlockRing();

    /// Has the kernel run `program` on each packet, to choose one of `rings` by its index.
    static void fan_out(const std::vector<BlockRing *> &rings, std::vector<sock_filter> program);
    /// Takes the packets whose length is from `shortest` to `longest`.
    void accept(bool outbound, uint32_t shortest, uint32_t longest);

    /// The oldest packet that the kernel has handed over, or null. It lasts until the `front` that
    /// follows its `pop`.
    tpacket3_hdr *front();
    void pop();
    /// Whether there is a packet to read, or will be when the open block is handed over.
    bool has_more() const;
    /// When `front` is null: whether the open block may start with a packet from before `time`.
    bool may_hold_older(Time time) const;

    int descriptor() const { return _socket.get(); }
    void clear_error();
    Losses losses();
    /// Packets in the ring that have not been popped.
    uint64_t unread();

  private:
    tpacket_block_desc &block() const;
    void advance();
    void poll_statistics();

    File _socket;
    size_t _block_size;
    size_t _block_count;
    uint8_t *_memory = nullptr;

    size_t _block = 0;
    tpacket3_hdr *_packet = nullptr; ///< the next in the block; null until the block is ours
    uint32_t _left = 0;              ///< in the block

    uint64_t _stored = 0;
    uint64_t _taken = 0;
    Losses _losses;
};

} // namespace weir::io::live
