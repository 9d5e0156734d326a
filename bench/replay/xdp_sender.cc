#include "xdp_sender.hh"

#include <net/if.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <system_error>

namespace weir {
namespace {

void check(bool worked, const char *failure) {
    if (!worked)
        throw std::system_error(errno, std::generic_category(), failure);
}

uint32_t current(const uint32_t *counter) {
    return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

} // namespace

XdpSender::XdpSender(const char *interface) : _socket(socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0)) {
    check(bool(_socket), "cannot open an AF_XDP socket");
    xdp_umem_reg memory{};
    memory.addr = reinterpret_cast<uintptr_t>(_frames.get());
    memory.len = sizeof(Frames);
    memory.chunk_size = slot_size;
    check(setsockopt(_socket.get(), SOL_XDP, XDP_UMEM_REG, &memory, sizeof memory) == 0,
          "cannot register memory");
    for (const int ring : {XDP_UMEM_FILL_RING, XDP_UMEM_COMPLETION_RING, XDP_TX_RING})
        check(setsockopt(_socket.get(), SOL_XDP, ring, &slots, sizeof slots) == 0,
              "cannot make a ring");

    xdp_mmap_offsets layouts{};
    socklen_t size = sizeof layouts;
    check(getsockopt(_socket.get(), SOL_XDP, XDP_MMAP_OFFSETS, &layouts, &size) == 0,
          "cannot find the rings");
    _to_send = map(layouts.tx, sizeof(xdp_desc), XDP_PGOFF_TX_RING);
    _completed = map(layouts.cr, sizeof(uint64_t), XDP_UMEM_PGOFF_COMPLETION_RING);

    sockaddr_xdp address{AF_XDP, XDP_COPY, if_nametoindex(interface), 0, 0};
    check(bind(_socket.get(), reinterpret_cast<sockaddr *>(&address), sizeof address) == 0,
          interface);
}

XdpSender::Ring XdpSender::map(const xdp_ring_offset &layout, size_t entry_size,
                               off_t which) const {
    void *memory = mmap(nullptr, layout.desc + slots * entry_size, PROT_READ | PROT_WRITE,
                        MAP_SHARED, _socket.get(), which);
    check(memory != MAP_FAILED, "cannot map a ring");
    auto *bytes = static_cast<uint8_t *>(memory);
    return {reinterpret_cast<uint32_t *>(bytes + layout.producer),
            reinterpret_cast<uint32_t *>(bytes + layout.consumer), bytes + layout.desc};
}

// On a veth pair the kernel copies a frame as it takes it, so slots are free again after `flush`.
void XdpSender::add(Bytes frame) {
    if (frame.size > slot_size)
        throw std::system_error(EMSGSIZE, std::generic_category(), "cannot send");
    const uint32_t slot = _added++ % slots;
    std::copy(frame.begin(), frame.end(), (*_frames)[slot].begin());
    static_cast<xdp_desc *>(_to_send.entries)[slot] = {uint64_t{slot} * slot_size,
                                                       static_cast<uint32_t>(frame.size), 0};
    if (_added - *_to_send.producer == batch_size)
        flush();
}

void XdpSender::flush() {
    __atomic_store_n(_to_send.producer, _added, __ATOMIC_RELEASE);
    while (current(_to_send.consumer) != _added) {
        check(send(_socket.get(), nullptr, 0, MSG_DONTWAIT) >= 0 || errno == EAGAIN, "cannot send");
        __atomic_store_n(_completed.consumer, current(_completed.producer), __ATOMIC_RELEASE);
    }
}

} // namespace weir
