// The DPDK buffers into which the link copies packets that lie in other memory.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

struct rte_mempool;

namespace weir::io::snort {

/// Takes every object out of a mempool of its own and keeps the free list in private memory, since
/// Snort can write to the pool's. Failures to get the memory throw.
class BufferPool {
  public:
    static constexpr uint32_t mbuf_room = 2048;

    /// Buffers of `mbuf_room` bytes are packet mbufs. Larger ones outgrow an mbuf's 16-bit
    /// lengths, and so are plain objects.
    BufferPool(uint32_t count, uint32_t size);

    /// Null if none is left.
    uint8_t *take() {
        if (_free.empty())
            return nullptr;
        uint8_t *buffer = _free.back();
        _free.pop_back();
        return buffer;
    }
    void give(uint8_t *buffer) { _free.push_back(buffer); }
    uint32_t taken() const { return _count - _free.size(); }

  private:
    std::unique_ptr<rte_mempool, void (*)(rte_mempool *)> _pool;
    std::vector<uint8_t *> _free;
    uint32_t _count;
};

/// Whether `buffer`, which is in DPDK's memory, is the buffer of an mbuf with no other user.
bool is_unshared_mbuf(const uint8_t *buffer);

} // namespace weir::io::snort
