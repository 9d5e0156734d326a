#include "io/snort/buffers.hh"

#include <rte_errno.h>
#include <rte_mbuf.h>

#include <atomic>
#include <stdexcept>
#include <string>

#include "io/snort/eal.hh"

namespace weir::io::snort {
namespace {

constexpr uint32_t mbuf_overhead = sizeof(rte_mbuf) + RTE_PKTMBUF_HEADROOM;

rte_mempool *create_pool(uint32_t count, uint32_t size, bool mbufs) {
    static std::atomic<unsigned> pools{0};
    ensure_eal();
    const std::string name = "weir_snort_" + std::to_string(pools++);
    // No device reads these buffers, so they may cross pages.
    constexpr unsigned flags = RTE_MEMPOOL_F_NO_IOVA_CONTIG;
    rte_mempool *pool =
        mbufs ? rte_mempool_create(name.c_str(), count, mbuf_overhead + size, 0,
                                   sizeof(rte_pktmbuf_pool_private), rte_pktmbuf_pool_init, nullptr,
                                   rte_pktmbuf_init, nullptr, SOCKET_ID_ANY, flags)
              : rte_mempool_create(name.c_str(), count, size, 0, 0, nullptr, nullptr, nullptr,
                                   nullptr, SOCKET_ID_ANY, flags);
    if (!pool)
        throw std::runtime_error("cannot get " + std::to_string(uint64_t{count} * size >> 20) +
                                 " MiB of DPDK memory: " + rte_strerror(rte_errno));
    return pool;
}

} // namespace

BufferPool::BufferPool(uint32_t count, uint32_t size)
    : _pool(create_pool(count, size, size == mbuf_room), rte_mempool_free), _count(count) {
    _free.reserve(count);
    for (void *object = nullptr; rte_mempool_get(_pool.get(), &object) == 0;)
        give(static_cast<uint8_t *>(object) + (size == mbuf_room ? mbuf_overhead : 0));
}

bool is_unshared_mbuf(const uint8_t *buffer) {
    const auto *mbuf = reinterpret_cast<const rte_mbuf *>(buffer) - 1;
    return mbuf->buf_addr == buffer && rte_mbuf_refcnt_read(mbuf) == 1;
}

} // namespace weir::io::snort
