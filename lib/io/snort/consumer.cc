#include "io/snort/consumer.hh"

#include <poll.h>
#include <rte_pause.h>
#include <sys/eventfd.h>

#include <cstdio>

namespace weir::io::snort {
namespace {

/// How long to poll after a packet, before sleeping: a few times the cost of a wake-up.
constexpr Time spin_time = 50 * microsecond;
constexpr Time call_interval = 20 * millisecond;
/// Whenever Snort is idle it ages its flows by the wall clock, and so forgets those of an old
/// capture. A replay can pause, while another Snort catches up, so it gets more time.
constexpr int replay_timeout_factor = 30;

} // namespace

Consumer::Consumer(Settings settings)
    : _settings(std::move(settings)), _address(socket_address(_settings.socket)) {}

void Consumer::start() {
    _interruption = File(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
    if (!_interruption)
        throw_errno("cannot create an eventfd");
    _finished = false;
    // The graph reads the alerts of a Snort that it has started from its standard output, and must
    // have each before the verdict on its packet.
    if (_settings.child != 0)
        setlinebuf(stdout);
    // Wait briefly for the graph's answer, so that a refusal stops Snort during start-up, where the
    // user sees it.
    const Time deadline = steady_now() + second;
    while (keep_attached() && !_ready && sleep(deadline) == Status::ready) {
    }
}

void Consumer::stop() {
    flush();
    detach();
}

bool Consumer::refill() {
    if (!_ready)
        return false;
    _ready->flush();
    _burst_at = 0;
    _burst_size = _ready->channel().receive(_burst);
    _busy |= _burst_size != 0;
    return _burst_size != 0;
}

Time Consumer::idle_deadline(Time since) const {
    // Snort 3 lets go of a packet that it holds when it has been idle for a while.
    const int factor = is_replaying() && _outstanding == 0 ? replay_timeout_factor : 1;
    return _settings.timeout == 0 ? never : since + _settings.timeout * factor;
}

bool Consumer::has_filtered_for_long() {
    const Time now = steady_now();
    if (_filtering_since == 0)
        _filtering_since = now;
    return now >= idle_deadline(_filtering_since);
}

Consumer::Status Consumer::wait() {
    if (_filtering_since != 0 && has_filtered_for_long()) {
        _filtering_since = 0;
        flush();
        return Status::timeout;
    }
    return wait_until(idle_deadline(steady_now()));
}

Consumer::Status Consumer::wait_until(Time deadline) {
    if (poll_briefly())
        return Status::ready;
    for (;;) {
        if (!keep_attached() && _finished)
            return Status::finished;
        if (_ready) {
            Signals &signals = _ready->channel().signals();
            signals.snort_asleep = 1;
            std::atomic_thread_fence(std::memory_order_seq_cst);
            if (signals.disconnected == 0 && _ready->channel().slots_waiting() != 0) {
                signals.snort_asleep = 0;
                return Status::ready;
            }
        }
        if (const Status status = sleep(deadline); status != Status::ready) {
            _filtering_since = 0;
            return status;
        }
        if (_ready && _ready->channel().signals().disconnected == 0 && refill())
            return Status::ready;
    }
}

bool Consumer::poll_briefly() {
    if (!std::exchange(_busy, false) || !_ready || _ready->channel().signals().disconnected != 0)
        return false;
    for (const Time deadline = steady_now() + spin_time; steady_now() < deadline; rte_pause())
        if (refill())
            return true;
    return false;
}

/// Connects to the graph if need be, and reads its messages. Returns whether there is a connection.
bool Consumer::keep_attached() {
    if (_outstanding == 0)
        _retired.clear();
    if (!_attachment && !_finished && _retired.empty()) {
        _attachment =
            Attachment::call(_address, {MessageKind::hello, protocol_version, Channel::ring_layout,
                                        _settings.is_inline, _settings.wants_flow_notes,
                                        _settings.wants_labels, _settings.child});
        // A graph listens before it starts its child, so this one has gone.
        _finished = !_attachment && _settings.child != 0;
    }
    if (!_attachment)
        return false;

    const bool connected = _attachment->listen();
    if (_attachment->is_complete())
        _ready = _attachment.get();
    if (!connected) {
        _finished = _settings.once && _ready && _ready->channel().signals().may_return == 0;
        detach();
    }
    return connected;
}

/// `ready` means only that it is worth looking again.
Consumer::Status Consumer::sleep(Time deadline) {
    const Time left = deadline - steady_now();
    if (left <= 0)
        return Status::timeout;
    const Time span = _attachment ? left : std::min(left, call_interval);
    const timespec timeout{span / second, span % second};
    std::array<pollfd, 2> watched{
        {{_interruption.get(), POLLIN, 0}, {_attachment ? _attachment->socket() : -1, POLLIN, 0}}};
    // Snort's signal handlers only set flags, so it must get the chance to read them.
    if (ppoll(watched.data(), watched.size(), &timeout, nullptr) < 0)
        return Status::interrupted;
    if (eventfd_t count = 0; watched[0].revents != 0)
        eventfd_read(_interruption.get(), &count);
    return take_interrupt() ? Status::interrupted : Status::ready;
}

void Consumer::interrupt() {
    _interrupted = true;
    eventfd_write(_interruption.get(), 1);
}

/// The graph reuses its buffers once the socket closes, so the socket stays open until Snort has
/// given a verdict on every packet.
void Consumer::detach() {
    _stats.missed = missed();
    if (_attachment && _outstanding != 0)
        _retired.push_back(std::move(_attachment));
    _attachment.reset();
    _ready = nullptr;
    _burst_at = _burst_size = 0;
    _earlier_flows += std::exchange(_last_flow, 0);
    ++_epoch;
}

void Consumer::hold(const Delivery &delivery) {
    if (delivery.epoch == _epoch)
        _ready->reply({delivery.descriptor.handle, Verdict::held, 0});
}

void Consumer::inject(const Delivery &cause, Bytes frame, bool reverse) {
    if (frame.size < 14 || frame.size > max_frame)
        throw std::invalid_argument("cannot inject a frame of " + std::to_string(frame.size) +
                                    " bytes");
    if (cause.epoch != _epoch || !_ready->inject(cause.descriptor.handle, frame, reverse))
        throw std::runtime_error("cannot inject: the graph does not answer");
    ++_stats.injected;
}

void Consumer::flush() {
    if (_ready)
        _ready->flush();
}

uint64_t Consumer::missed() const {
    return _stats.missed + (_ready ? _ready->channel().signals().missed.load() : 0);
}

ConsumerStats Consumer::stats() const {
    ConsumerStats stats = _stats;
    stats.missed = missed();
    return stats;
}

void Consumer::reset_stats() {
    // The graph's count of missed packets cannot be reset, so subtract its present value.
    _stats = {};
    _stats.missed = -missed();
}

} // namespace weir::io::snort
