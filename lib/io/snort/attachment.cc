#include "io/snort/attachment.hh"

#include <cerrno>
#include <chrono>
#include <thread>

namespace weir::io::snort {

Refused::Refused(const Refusal &refusal)
    : runtime_error("the graph refused: " +
                    std::string(refusal.reason.data(),
                                strnlen(refusal.reason.data(), refusal.reason.size()))) {}

std::unique_ptr<Attachment> Attachment::call(const sockaddr_un &address, const Hello &hello) {
    File socket = connect_to(address);
    if (!socket && errno == EACCES) {
        // A graph gives its socket to USER and GROUP just after it has created it.
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        socket = connect_to(address);
    }
    if (!socket && errno != ENOENT && errno != ECONNREFUSED && errno != EAGAIN)
        throw_errno(std::string("cannot open ") + address.sun_path);
    if (!socket || !send_message(socket.get(), hello))
        return nullptr;
    return std::unique_ptr<Attachment>(new Attachment(std::move(socket), hello));
}

bool Attachment::listen() {
    for (;;) {
        const Received received = receive_message(_socket.get());
        if (received.status != Received::message)
            return received.status == Received::nothing;

        if (received.as<MessageKind>() == MessageKind::refusal)
            throw Refused(received.as<Refusal>());
        if (received.as<MessageKind>() == MessageKind::welcome && !_channel) {
            _welcome = received.as<Welcome>();
            _packets = _area.emplace(_welcome.span, area_alignment).data();
            _channel = std::make_unique<Channel>(received.files[0].get());
        } else if (received.as<MessageKind>() == MessageKind::segment && _area) {
            const auto segment = received.as<Segment>();
            _area->map(segment.offset, segment.size, received.files[0].get(), segment.file_offset);
            ++_segments;
        } else if (received.as<MessageKind>() != MessageKind::wake) {
            throw std::runtime_error("the socket does not belong to a Weir graph");
        }
    }
}

void Attachment::flush(bool urgent) {
    if (_reply_count == 0 && !urgent)
        return;
    _channel->send(_replies.data(), std::exchange(_reply_count, 0));
    std::atomic_thread_fence(std::memory_order_seq_cst);
    std::atomic<uint32_t> &wake_below = _channel->signals().wake_graph_below;
    const uint32_t threshold = wake_below.load(std::memory_order_relaxed);
    if (threshold != 0 && (urgent || _channel->slots_waiting() / _slots_each < threshold) &&
        wake_below.exchange(0) != 0)
        send_message(_socket.get(), MessageKind::wake);
}

bool Attachment::inject(uint32_t handle, Bytes frame, bool reverse) {
    const Signals &signals = _channel->signals();
    for (const Time deadline = steady_now() + second;
         _injections - signals.injections_taken >= lent_buffers;) {
        flush(true);
        if (signals.disconnected != 0 || steady_now() > deadline)
            return false;
        usleep(20);
    }
    uint8_t *buffer = bytes_at(_welcome.lent[_injections++ % lent_buffers], max_frame);
    std::copy(frame.begin(), frame.end(), buffer);
    const Verdict kind = reverse ? Verdict::inject_reverse : Verdict::inject_forward;
    reply({handle, kind, static_cast<uint32_t>(frame.size) & 0xff'ffff});
    return true;
}

} // namespace weir::io::snort
