#include <sys/mman.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/small_pages.hh"
#include "weir/per_flow.hh"

namespace weir::base {
namespace {
constexpr size_t huge_page = 2 << 20;
}

LazyMemory::LazyMemory(size_t size)
    : _data(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                 -1, 0)),
      _size(size) {
    if (_data == MAP_FAILED)
        throw std::system_error(errno, std::generic_category(), "cannot reserve memory for flows");
    // A small run touches only the start, and should not pay for clearing a huge page.
    const size_t small_pages = size > 16 * huge_page ? huge_page : 0;
    if (SmallPages::wanted())
        madvise(_data, size, MADV_NOHUGEPAGE);
    else if (size >= huge_page)
        madvise(static_cast<char *>(_data) + small_pages, size - small_pages, MADV_HUGEPAGE);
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
