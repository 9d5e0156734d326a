// The memory that the graph shares with one Snort: two rte_rings and a few words beside them.
// Using the rings takes only DPDK's headers, so no DPDK library is loaded into Snort.
#pragma once

#include <rte_ring.h>
#include <unistd.h>

#include <atomic>

#include "io/snort/posix.hh"

namespace weir::io::snort {

/// Each word has a cache line of its own, since the two sides poll different ones.
struct Signals {
    /// Snort sets it before it sleeps; whoever clears it sends `wake`.
    alignas(64) std::atomic<uint32_t> snort_asleep;
    /// Non-zero while the graph sleeps. Snort wakes it once fewer packets than this are left.
    alignas(64) std::atomic<uint32_t> wake_graph_below;
    /// The graph has taken its packets back: Snort must look at no more of them.
    alignas(64) std::atomic<uint32_t> disconnected;
    /// With `disconnected`: the graph goes on, and Snort should attach again.
    std::atomic<uint32_t> may_return;
    /// How many injected packets the graph has copied out of the lent buffers.
    alignas(64) std::atomic<uint32_t> injections_taken;
    /// Packets that this Snort missed because it was too slow.
    alignas(64) std::atomic<uint64_t> missed;
};

/// Descriptors as they lie in the ring, each followed by its label if the consumer wants those.
class Requests {
  public:
    /// The ring moves 16 bytes at a time, since DPDK copies any larger element four bytes at a time.
    static constexpr uint32_t slot_size = 16;

    explicit Requests(bool has_labels)
        : _entry_size(sizeof(Descriptor) + (has_labels ? sizeof(Label) : 0)) {}

    uint32_t slots_each() const { return _entry_size / slot_size; }
    void *data() { return _bytes.data(); }
    Descriptor &descriptor(unsigned at) {
        return *reinterpret_cast<Descriptor *>(&_bytes[at * _entry_size]);
    }
    Label &label(unsigned at) { return *reinterpret_cast<Label *>(&descriptor(at) + 1); }

  private:
    alignas(slot_size) std::array<uint8_t, burst *(sizeof(Descriptor) + sizeof(Label))> _bytes{};
    size_t _entry_size;
};

class Channel {
  public:
    /// Large enough for `window` descriptors with labels, or for their replies and injections, so that a ring
    /// never fills up.
    static constexpr uint32_t ring_size = 8 * window;
    /// Differs between builds whose DPDK headers lay a ring out differently.
    static constexpr uint32_t ring_layout =
        sizeof(rte_ring) << 20 | offsetof(rte_ring, prod) << 10 | offsetof(rte_ring, cons);

    static size_t file_size() { return 2 * half_size(); }
    explicit Channel(int file) : _area(file_size()) { _area.map(0, file_size(), file); }
    /// For the graph, before it passes the file on. Defined where DPDK is linked.
    void format();

    Signals &signals() const { return *reinterpret_cast<Signals *>(_area.data()); }

    // The single-producer forms never wait, whatever the other side has written.
    void send(Requests &requests, unsigned count) {
        rte_ring_sp_enqueue_bulk_elem(_requests, requests.data(), slot_size,
                                      requests.slots_each() * count, nullptr);
    }
    unsigned send(const Reply *replies, unsigned count) {
        return rte_ring_sp_enqueue_burst_elem(_replies, replies, sizeof(Reply), count, nullptr);
    }
    unsigned receive(Requests &requests) {
        return rte_ring_sc_dequeue_burst_elem(_requests, requests.data(), slot_size,
                                              requests.slots_each() * burst, nullptr) /
               requests.slots_each();
    }
    unsigned receive(std::array<Reply, burst> &replies) {
        return rte_ring_sc_dequeue_burst_elem(_replies, replies.data(), sizeof(Reply), burst,
                                              nullptr);
    }
    unsigned slots_waiting() const { return rte_ring_count(_requests); }
    unsigned replies_waiting() const { return rte_ring_count(_replies); }

  private:
    static constexpr uint32_t slot_size = Requests::slot_size;

    // Each half is a page for `Signals` or padding, a page that ends with the ring's size and mask,
    // and then its counters and slots. The graph unshares the second page, so nothing that Snort
    // writes can send an access outside the ring.
    static size_t page_size() { return getpagesize(); }
    static size_t half_size() {
        return 2 * page_size() +
               RTE_ALIGN_CEIL(sizeof(rte_ring) + ring_size * slot_size, page_size());
    }
    rte_ring *ring_in(size_t half) const {
        return reinterpret_cast<rte_ring *>(_area.data() + half * half_size() + 2 * page_size() -
                                            offsetof(rte_ring, prod));
    }

    Area _area;
    rte_ring *_requests = ring_in(0);
    rte_ring *_replies = ring_in(1);
};

} // namespace weir::io::snort
