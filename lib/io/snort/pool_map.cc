#include "io/snort/pool_map.hh"

#include <rte_memory.h>
#include <rte_mempool.h>

#include <map>

namespace weir::io::snort {
namespace {

using Pages = std::map<uintptr_t, const rte_memseg *>;

void note_chunk(rte_mempool *, void *pages, rte_mempool_memhdr *chunk, unsigned) {
    const auto *const end = static_cast<const char *>(chunk->addr) + chunk->len;
    for (const char *at = static_cast<const char *>(chunk->addr); at < end;) {
        const rte_memseg *page = rte_mem_virt2memseg(at, nullptr);
        if (!page || !page->addr)
            return;
        static_cast<Pages *>(pages)->emplace(page->addr_64, page);
        at = static_cast<const char *>(page->addr) + page->len;
    }
}

void note_pool(rte_mempool *pool, void *pages) {
    rte_mempool_mem_iter(pool, note_chunk, pages);
}

} // namespace

PoolMap PoolMap::of_all_pools() {
    Pages pages;
    rte_mempool_walk(note_pool, &pages);
    PoolMap map;
    for (const auto &[address, page] : pages) {
        // External memory has no file. Packets that lie there are copied.
        const int file = rte_memseg_get_fd(page);
        size_t file_offset = 0;
        if (file >= 0 && rte_memseg_get_fd_offset(page, &file_offset) == 0)
            map.add(address, page->len, file, file_offset);
    }
    return map;
}

void PoolMap::add(uintptr_t address, uint64_t size, int file, uint64_t file_offset) {
    // A run's offset equals its address modulo the largest page size, so that pages of any size
    // stay aligned.
    if (_runs.empty() || _runs.back().address + _runs.back().size != address)
        _runs.push_back(
            {address, 0, RTE_ALIGN_CEIL(span(), area_alignment) + address % area_alignment});
    const uint64_t offset = span();
    _runs.back().size += size;

    if (!_shares.empty() && _shares.back().file == file) {
        Segment &last = _shares.back().segment;
        if (last.offset + last.size == offset && last.file_offset + last.size == file_offset) {
            last.size += size;
            return;
        }
    }
    _shares.push_back({{MessageKind::segment, 0, offset, size, file_offset}, file});
}

} // namespace weir::io::snort
