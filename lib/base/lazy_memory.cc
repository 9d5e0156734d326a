#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/small_pages.hh"
#include "weir/per_flow.hh"

namespace weir::base {
namespace {

constexpr size_t huge_page = 2 << 20;
/// A small run touches only the start of a large table, and should not pay for clearing a huge page.
constexpr size_t small_start = 256 << 10;

char *reserve(size_t size) {
    void *data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        throw std::system_error(errno, std::generic_category(), "cannot reserve memory for flows");
    return static_cast<char *>(data);
}

/// Reserves memory whose huge pages begin exactly `small_start` bytes in.
char *reserve_with_small_start(size_t size) {
    const size_t whole_pages = (size + huge_page - 1) / huge_page * huge_page;
    char *wider = reserve(whole_pages + huge_page);
    const size_t front = -(reinterpret_cast<uintptr_t>(wider) + small_start) % huge_page;
    const size_t page = sysconf(_SC_PAGESIZE);
    const size_t end = front + (size + page - 1) / page * page;
    if (front != 0)
        munmap(wider, front);
    munmap(wider + end, whole_pages + huge_page - end);
    madvise(wider + front + small_start, size - small_start, MADV_HUGEPAGE);
    return wider + front;
}

} // namespace

LazyMemory::LazyMemory(size_t size) : _size(size) {
    if (size > 16 * huge_page && !SmallPages::wanted()) {
        _data = reserve_with_small_start(size);
        return;
    }
    _data = reserve(size);
    if (SmallPages::wanted())
        madvise(_data, size, MADV_NOHUGEPAGE);
    else if (size >= huge_page)
        madvise(_data, size, MADV_HUGEPAGE);
}

LazyMemory::LazyMemory(LazyMemory &&other) noexcept
    : _data(std::exchange(other._data, nullptr)), _size(other._size) {}

LazyMemory &LazyMemory::operator=(LazyMemory &&other) noexcept {
    std::swap(_data, other._data);
    std::swap(_size, other._size);
    return *this;
}

LazyMemory::~LazyMemory() {
    if (_data)
        munmap(_data, _size);
}

} // namespace weir::base
