// What the DAQ modules, FromChain and the C client share: finding a graph, waiting for packets, and answering.
#pragma once

#include <vector>

#include "io/snort/attachment.hh"
#include "io/snort/delivery.hh"
#include "io/snort/packet_filter.hh"
#include "io/snort/consumer_settings.hh"

namespace weir::io::snort {

struct ConsumerStats {
    uint64_t received = 0;
    uint64_t filtered = 0;
    uint64_t injected = 0;
    uint64_t missed = 0; ///< dropped by the graph, because Snort was too slow
};

/// It opens nothing before `start`, and starts no thread, so Snort may fork. Failures throw.
class Consumer {
  public:
    enum class Status { ready, timeout, interrupted, finished };

    explicit Consumer(Settings settings);

    void set_filter(const char *expression) { _filter = PacketFilter(expression); }
    /// Attaches if a graph is there, while Snort still has its privileges.
    void start();
    void stop();

    /// Returns false if it has nothing at hand; then call `wait`.
    bool next(Delivery &delivery);
    /// Polls briefly and then sleeps, until there may be packets.
    Status wait();
    /// Like `wait`, with a deadline of `steady_now`. After a timeout, `descriptor` becomes readable
    /// when there is more to do.
    Status wait_until(Time deadline);
    /// The socket, or -1 while no graph is there.
    int descriptor() const { return _attachment ? _attachment->socket() : -1; }
    /// It changes when a graph has gone, and all of its flows with it.
    uint32_t epoch() const { return _epoch; }
    bool is_replaying() const { return _ready && _ready->is_replaying(); }
    /// The label of the latest delivery, for a consumer that `wants_labels`.
    const Label &label() { return _burst.label(_burst_at - 1); }
    /// Makes `wait` return. Safe in a signal handler or another thread.
    void interrupt();
    bool take_interrupt() {
        return _interrupted.load(std::memory_order_relaxed) && _interrupted.exchange(false);
    }

    /// `length` counts for `replace` only.
    void judge(const Delivery &delivery, Verdict verdict, uint32_t length);
    /// Lets the packets of other flows overtake one whose verdict will take a while.
    void hold(const Delivery &delivery);
    void inject(const Delivery &cause, Bytes frame, bool reverse);
    /// Sends the verdicts so far.
    void flush();

    ConsumerStats stats() const;
    void reset_stats();

  private:
    bool refill();
    Time idle_deadline(Time since) const;
    bool has_filtered_for_long();
    bool poll_briefly();
    bool keep_attached();
    Status sleep(Time deadline);
    void detach();
    uint64_t missed() const;

    Settings _settings;
    sockaddr_un _address;
    PacketFilter _filter;
    File _interruption;
    std::atomic<bool> _interrupted{false};

    std::unique_ptr<Attachment> _attachment;
    Attachment *_ready = nullptr; ///< the attachment, once it is complete
    /// Closed attachments, whose memory stays mapped while Snort still holds packets in it.
    std::vector<std::unique_ptr<Attachment>> _retired;
    uint32_t _epoch = 0;
    uint32_t _outstanding = 0;
    bool _busy = false; ///< packets came since the last sleep
    bool _finished = false;
    /// When the current run of filtered packets began, or 0. Snort handles its signals only when it
    /// gets a packet or `wait` returns, so filtered packets count as idle time.
    Time _filtering_since = 0;
    /// Added to flow numbers. Each graph numbers its flows from 1, and Snort may still remember
    /// those of the previous graph.
    uint32_t _earlier_flows = 0;
    uint32_t _last_flow = 0;

    Requests _burst{_settings.wants_labels};
    unsigned _burst_at = 0;
    unsigned _burst_size = 0;
    ConsumerStats _stats; ///< `missed` lacks the present attachment's
};

inline bool Consumer::next(Delivery &delivery) {
    for (;;) {
        if (_burst_at == _burst_size && !refill())
            return false;
        if (_ready->channel().signals().disconnected.load(std::memory_order_relaxed) != 0)
            return false;
        const Descriptor &descriptor = _burst.descriptor(_burst_at++);
        if (_burst_at < _burst_size)
            _ready->prefetch(_burst.descriptor(_burst_at));
        delivery = {descriptor, _ready->bytes_at(descriptor.offset, descriptor.length), _epoch};
        if (delivery.is_note() || _filter.accepts(delivery.bytes, descriptor)) {
            _last_flow = std::max(_last_flow, descriptor.flow);
            delivery.descriptor.flow += descriptor.flow != 0 ? _earlier_flows : 0;
            _filtering_since = 0;
            _stats.received += !delivery.is_note();
            ++_outstanding;
            return true;
        }
        ++_stats.filtered;
        _ready->reply({descriptor.handle, Verdict::pass, 0});
        if (_burst_at == _burst_size && has_filtered_for_long())
            return false;
    }
}

inline void Consumer::judge(const Delivery &delivery, Verdict verdict, uint32_t length) {
    --_outstanding;
    if (delivery.epoch != _epoch)
        return;
    // Snort only ever shortens a packet, and never to less than its link header.
    const uint32_t size = std::min(length, delivery.descriptor.length);
    _ready->reply({delivery.descriptor.handle, verdict, size & 0xff'ffff});
    // Send a block at once. If Snort crashed on a later packet, a graph that fails open would
    // otherwise pass this one.
    if (blocks(verdict))
        _ready->flush();
}

/// Both versions of libdaq number these verdicts alike. IGNORE lets a packet through and RETRY,
/// which the module does not offer, holds it back.
inline Verdict verdict_from_daq(unsigned verdict) {
    constexpr std::array<Verdict, 6> verdicts = {Verdict::pass,      Verdict::block,
                                                 Verdict::replace,   Verdict::whitelist,
                                                 Verdict::blacklist, Verdict::pass};
    return verdict < verdicts.size() ? verdicts[verdict] : Verdict::block;
}

/// Fills the fields that both versions of `DAQ_Stats_t` have, except the verdicts.
template <typename DaqStats>
void write_stats(const ConsumerStats &stats, DaqStats &out) {
    out.hw_packets_received = stats.received + stats.filtered;
    out.hw_packets_dropped = stats.missed;
    out.packets_received = stats.received;
    out.packets_filtered = stats.filtered;
    out.packets_injected = stats.injected;
}

} // namespace weir::io::snort
