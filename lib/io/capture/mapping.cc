#include "io/capture/mapping.hh"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace weir::io::capture {

/// What the signal handler knows of a mapping.
struct Region {
    std::atomic<uint8_t *> start{nullptr};
    std::atomic<size_t> size{0};
    std::atomic<bool> damaged{false};
};

namespace {

constexpr int protection = PROT_READ | PROT_WRITE;
const uintptr_t page_size = sysconf(_SC_PAGESIZE);

std::array<Region, 256> regions;
struct sigaction earlier_action;

uint8_t *page_of(const void *address) {
    const auto *byte = static_cast<const uint8_t *>(address);
    return const_cast<uint8_t *>(byte - reinterpret_cast<uintptr_t>(address) % page_size);
}

void on_bus_error(int number, siginfo_t *fault, void * /*context*/) {
    uint8_t *page = page_of(fault->si_addr);
    for (Region &region : regions) {
        const uint8_t *start = region.start;
        if (fault->si_code <= 0 || !start || page < start || page >= start + region.size)
            continue;
        region.damaged = true;
        if (mmap(page, page_size, protection, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            page)
            return;
    }
    sigaction(number, &earlier_action, nullptr);
    raise(number);
}

void catch_bus_errors() {
    struct sigaction action = {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlier_action);
}

} // namespace

std::shared_ptr<Mapping> Mapping::of(int descriptor, size_t size) {
    static std::once_flag caught;
    std::call_once(caught, catch_bus_errors);
    void *memory = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (memory == MAP_FAILED)
        return nullptr;
    madvise(memory, size, MADV_SEQUENTIAL);
    for (Region &region : regions) {
        if (size_t unused = 0; region.size.compare_exchange_strong(unused, size)) {
            region.damaged = false;
            region.start = static_cast<uint8_t *>(memory);
            return std::make_shared<Mapping>(region);
        }
    }
    munmap(memory, size);
    return nullptr;
}

Mapping::~Mapping() {
    munmap(_region.start.exchange(nullptr), _region.size);
    _region.size = 0;
}

Bytes Mapping::bytes() const {
    return {_region.start, _region.size};
}

bool Mapping::damaged() const {
    return _region.damaged;
}

Window::Window(std::shared_ptr<Mapping> mapping, const uint8_t *inside)
    : _mapping(std::move(mapping)) {
    const Bytes whole = _mapping->bytes();
    _bytes = whole.after((inside - whole.data) / size * size).first(size);
}

Window::~Window() {
    madvise(const_cast<uint8_t *>(_bytes.data), _bytes.size, MADV_DONTNEED);
}

} // namespace weir::io::capture
