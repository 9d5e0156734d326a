// Learns the state and the rate of a connection from the kernel's TCP_INFO.
#pragma once

#include <optional>

#include "base/file.hh"
#include "weir/queue.hh"

namespace weir::proxy {

/// What the meter reads of TCP_INFO. The times and `acknowledged` count from the connection's start.
struct TcpSample {
    uint64_t segment_size = 0;
    uint64_t window = 0;
    uint64_t in_flight = 0;
    uint64_t unsent = 0;
    uint64_t acknowledged = 0;
    /// For how long any bytes were unacknowledged, and for how long the peer's window held them up.
    Time busy_time = 0;
    Time receiver_limited_time = 0;
    Time round_trip = 0;
    Time min_round_trip = 0;
    bool is_in_slow_start = true;
};

/// The rate is the growth of the acknowledged bytes, over the time in which the connection was busy.
/// The kernel's own `delivery_rate` is a single sample, and is often off by a factor of two.
class PathMeter {
  public:
    /// A socket that is not TCP leaves the path as it is.
    void measure(const File &socket);
    void add(const TcpSample &sample);
    /// Bytes that the kernel has taken since the last sample count as unsent until the next one.
    void add_written(size_t size) { _path.unsent += size; }
    const Path &path() const { return _path; }
    /// TCP may put many seconds of data into the buffer before a slow link, where no stage can take it
    /// back. Once a queue has built up there, this is how long further bytes should wait.
    Time time_to_hold_back();

  private:
    /// A byte that was sent when the limit allowed it, and the time by which it should have arrived.
    struct Probe {
        uint64_t offset;
        Time due;
        bool is_late = false;
    };

    bool has_waited(const TcpSample &sample) const;
    void check_probe();

    Path _path;
    TcpSample _last;
    /// The connection's busy time when it last delivered anything.
    Time _delivered_at = 0;
    std::optional<Probe> _probe;
    unsigned _late_probes = 0;
    bool _is_holding_back = false;
    /// Until this busy time nothing is held back, since other connections keep the queue full.
    Time _shared_until = 0;
    /// Sums in which older samples fade. `_waiting_time` is the part of `_time` in which data waited.
    double _bytes = 0;
    double _time = 0;
    double _waiting_time = 0;
};

} // namespace weir::proxy
