// Sends through an AF_XDP socket, which costs about half of what a packet socket does.
#pragma once

#include <linux/if_xdp.h>

#include <array>
#include <memory>

#include "base/file.hh"
#include "weir/bytes.hh"

namespace weir {

/// It needs no BPF program, since it receives nothing. Each call may throw `std::system_error`.
class XdpSender {
  public:
    explicit XdpSender(const char *interface);

    /// Sends when it has a batch.
    void add(Bytes frame);
    void flush();

  private:
    static constexpr uint32_t batch_size = 32; ///< the most that the kernel takes in one call
    static constexpr uint32_t slots = 256;
    static constexpr uint32_t slot_size = 2048;

    struct alignas(4096) Frames : std::array<std::array<uint8_t, slot_size>, slots> {};
    /// Its mapping lasts until the process ends.
    struct Ring {
        uint32_t *producer;
        uint32_t *consumer;
        void *entries;
    };

    Ring map(const xdp_ring_offset &layout, size_t entry_size, off_t which) const;

    std::unique_ptr<Frames> _frames = std::make_unique<Frames>();
    File _socket;
    Ring _to_send{};
    Ring _completed{};
    uint32_t _added = 0;
};

} // namespace weir
