#include "io/snort/session.hh"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cerrno>
#include <stdexcept>

namespace weir::io::snort {
namespace {

/// Sealed, since an access beyond the end of a shrunken file would kill the graph.
File create_channel_file() {
    File file(memfd_create("weir-snort", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file || ftruncate(file.get(), static_cast<off_t>(Channel::file_size())) != 0 ||
        fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        throw_errno("cannot create the rings");
    return file;
}

/// Retries while the socket is full. Each huge page has its own file, so a large pool needs more
/// messages than a socket can queue.
template <typename Message>
void send_before(Time deadline, int socket, const Message &message, int file) {
    while (!send_message(socket, message, file)) {
        if ((errno != EAGAIN && errno != ETOOMANYREFS) || steady_now() > deadline)
            throw_errno("cannot send it the packet memory");
        poll(nullptr, 0, 1);
    }
}

} // namespace

Session::BufferLease::BufferLease(BufferPool &from) : pool(from) {
    for (uint8_t *&buffer : buffers)
        buffer = pool.take();
}

Session::BufferLease::~BufferLease() {
    for (uint8_t *buffer : buffers)
        pool.give(buffer);
}

Session::Session(File socket, const Hello &hello, const PoolMap &map, BufferPool &large,
                 bool replaying)
    : _socket(std::move(socket)), _hello(hello), _memory(create_channel_file()),
      _channel(_memory.get()), _lent(large) {
    _channel.format();
    Welcome welcome;
    welcome.segments = map.shares().size();
    welcome.span = map.span();
    welcome.replaying = replaying;
    for (uint32_t i = 0; i < lent_buffers; ++i) {
        const std::optional<uint64_t> offset = map.offset_of({_lent.buffers[i], max_frame});
        if (!offset)
            throw std::runtime_error("DPDK's memory has no file that could be shared");
        welcome.lent[i] = *offset;
    }

    const Time deadline = steady_now() + second;
    send_before(deadline, _socket.get(), welcome, _memory.get());
    for (const PoolMap::Share &share : map.shares())
        send_before(deadline, _socket.get(), share.segment, share.file);
}

void Session::flush() {
    if (_outgoing_count == 0)
        return;
    // Only a Snort that wrecked the ring can make it full, and its packets then time out.
    _channel.send(_outgoing, std::exchange(_outgoing_count, 0));
    std::atomic_thread_fence(std::memory_order_seq_cst);
    std::atomic<uint32_t> &asleep = _channel.signals().snort_asleep;
    if (asleep.load(std::memory_order_relaxed) != 0 && asleep.exchange(0) != 0)
        send_message(_socket.get(), MessageKind::wake);
}

void Session::count_missed() {
    _channel.signals().missed.store(++_missed, std::memory_order_relaxed);
}

bool Session::sleep_until_below(uint32_t packets) {
    _channel.signals().wake_graph_below = packets;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return _channel.replies_waiting() == 0;
}

bool Session::still_connected() {
    for (uint32_t i = 0; i < burst; ++i) {
        const auto status = receive_message(_socket.get()).status;
        if (status != Received::message)
            return status == Received::nothing;
    }
    return true;
}

void Session::disconnect(bool may_return) {
    _disconnected = true;
    _outgoing_count = 0;
    _channel.signals().may_return = may_return;
    shutdown(_socket.get(), SHUT_WR);
    _channel.signals().disconnected = 1;
}

void send_refusal(int socket, const std::string &reason) {
    Refusal refusal;
    reason.copy(refusal.reason.data(), refusal.reason.size() - 1);
    send_message(socket, refusal);
}

} // namespace weir::io::snort
