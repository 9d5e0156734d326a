#include "proxy/core/memory.hh"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

namespace weir::proxy::memory {
namespace {

/// A thread keeps changes below this size to itself, so that threads seldom write to one cache line.
constexpr int64_t report_size = 64 << 10;

std::atomic<int64_t> total;
std::atomic<uint64_t> total_cap = uint64_t{1} << 30;
thread_local int64_t unreported;

} // namespace

void add(int64_t size) {
    if (std::abs(unreported += size) >= report_size)
        total.fetch_add(std::exchange(unreported, 0), std::memory_order_relaxed);
}

uint64_t used() {
    return std::max<int64_t>(total.load(std::memory_order_relaxed) + unreported, 0);
}

void set_cap(uint64_t size) {
    total_cap = size;
}

uint64_t cap() {
    return total_cap.load(std::memory_order_relaxed);
}

size_t high_water() {
    return used() > cap() / 2 ? 16 << 10 : 256 << 10;
}

} // namespace weir::proxy::memory
