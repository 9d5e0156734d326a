#include "proxy/net/path_meter.hh"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace weir::proxy {
namespace {

/// A sample's weight falls by a factor of e in this time, or in two round trips if that is longer.
constexpr Time fading_time = 200 * millisecond;
/// The kernel counts the busy time in ticks of up to this length.
constexpr Time kernel_tick = 4 * millisecond;
/// A shorter wait may be due to a busy processor.
constexpr Time min_waiting_time = 30 * millisecond;
/// Delayed ACKs alone can lengthen the mean round trip by less than this.
constexpr Time min_queueing = 10 * millisecond;
/// The kernel may hold what the link carries in two round trips and this time, and some segments.
constexpr Time flight_margin = 400 * millisecond;
constexpr uint64_t min_flight_segments = 8;
/// A client that takes nothing for this long is left to the socket's own timeout.
constexpr Time max_holding_time = 10 * second;
constexpr unsigned late_probes_of_shared_queue = 3;
/// Each further late probe adds this much to the next span in which nothing is held back.
constexpr Time shared_queue_time = 20 * second;
/// The slow-start threshold of a connection that has not left slow start.
constexpr uint32_t infinite_threshold = 0x7FFF'FFFF;

} // namespace

void PathMeter::measure(const File &socket) {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return;
    TcpSample sample;
    sample.segment_size = info.tcpi_snd_mss;
    sample.window = info.tcpi_snd_cwnd * sample.segment_size;
    sample.in_flight = info.tcpi_bytes_sent - info.tcpi_bytes_retrans;
    sample.in_flight -= std::min<uint64_t>(sample.in_flight, info.tcpi_bytes_acked);
    // The bytes that the host's own queue has refused count as sent, and are never acknowledged.
    sample.in_flight = std::min(sample.in_flight, info.tcpi_unacked * sample.segment_size);
    sample.unsent = info.tcpi_notsent_bytes;
    sample.acknowledged = info.tcpi_bytes_acked;
    sample.busy_time = static_cast<Time>(info.tcpi_busy_time) * microsecond;
    sample.receiver_limited_time = static_cast<Time>(info.tcpi_rwnd_limited) * microsecond;
    sample.round_trip = info.tcpi_rtt * microsecond;
    sample.min_round_trip = std::min(info.tcpi_min_rtt, info.tcpi_rtt) * microsecond;
    sample.is_in_slow_start = info.tcpi_snd_ssthresh >= infinite_threshold;
    add(sample);
}

/// Whether the link or the client has held data up since the last sample. In slow start data waits
/// for the window too, but that says nothing of the link until a queue builds up on it.
bool PathMeter::has_waited(const TcpSample &sample) const {
    if (sample.receiver_limited_time > _last.receiver_limited_time)
        return true;
    const Time queueing = sample.round_trip - sample.min_round_trip;
    if (_last.unsent != 0 || sample.unsent != 0)
        return !sample.is_in_slow_start || queueing > sample.min_round_trip / 2;
    // A reply that fits the window waits in the network alone. A delayed ACK for a few segments
    // would look the same.
    const uint64_t outstanding = sample.acknowledged - _last.acknowledged + sample.in_flight;
    return queueing > sample.min_round_trip / 2 + min_queueing &&
           outstanding >= 4 * sample.segment_size;
}

void PathMeter::add(const TcpSample &sample) {
    const auto bytes = static_cast<double>(sample.acknowledged - _last.acknowledged);
    const auto time = static_cast<double>(sample.busy_time - _last.busy_time);
    const bool is_waiting = has_waited(sample);
    // Without a wait, a sample shows only what the link can do at least.
    if (is_waiting || bytes * _time >= _bytes * time) {
        const double kept =
            std::exp(-time / static_cast<double>(std::max(fading_time, 2 * sample.min_round_trip)));
        _bytes = _bytes * kept + bytes;
        _time = _time * kept + time;
        _waiting_time = _waiting_time * kept + (is_waiting ? time : 0);
    }
    _delivered_at = bytes != 0 ? sample.busy_time : _delivered_at;
    _last = sample;

    _path.window = sample.window;
    _path.in_flight = sample.in_flight;
    _path.unsent = sample.unsent;
    _path.delivered = sample.acknowledged;
    _path.rate = std::llround(_bytes * second / std::max<double>(_time, kernel_tick));
    _path.is_saturated =
        _path.rate != 0 && _waiting_time >= min_waiting_time && _waiting_time >= _time / 2;
    _path.round_trip = sample.round_trip;
}

Time PathMeter::time_to_hold_back() {
    check_probe();
    const bool was_holding_back = std::exchange(_is_holding_back, false);
    if (_last.round_trip - _last.min_round_trip < min_queueing ||
        _last.busy_time - _delivered_at > max_holding_time || _last.busy_time < _shared_until)
        return 0;
    const auto time_for = [&](uint64_t bytes) {
        return static_cast<Time>(static_cast<double>(bytes) * second /
                                 std::max<uint64_t>(_path.rate, 1));
    };
    const Time limit = std::max(flight_margin + 2 * _last.min_round_trip,
                                time_for(min_flight_segments * _last.segment_size));
    const uint64_t outstanding = _path.in_flight + _path.unsent;
    const Time excess = time_for(outstanding) - limit;
    // Bytes that wait for the client's window are in no queue, and the kernel says when they leave.
    const bool is_window_closed = _last.in_flight == 0 && _last.unsent != 0;
    if (excess < 0 || is_window_closed) {
        if (was_holding_back && !_probe)
            _probe = {_path.delivered + outstanding + 1, _last.busy_time + limit / 2 * 3};
        return 0;
    }
    _is_holding_back = true;
    // The kernel gives no sign when bytes are acknowledged, and the link may speed up meanwhile.
    return std::clamp(excess, flight_margin / 16, flight_margin / 4);
}

/// If holding back does not shorten the queue, it is another connection's, and this one would only
/// lose its share of the link. One or two late probes may be due to a loss or a slower link.
void PathMeter::check_probe() {
    if (!_probe)
        return;
    // A probe that has arrived may have done so long before this sample.
    if (_path.delivered < _probe->offset) {
        _probe->is_late = _last.busy_time > _probe->due;
        return;
    }
    _late_probes = _probe->is_late ? _late_probes + 1 : 0;
    _probe.reset();
    if (_late_probes >= late_probes_of_shared_queue)
        _shared_until =
            _last.busy_time + shared_queue_time * (_late_probes - late_probes_of_shared_queue + 1);
}

} // namespace weir::proxy
