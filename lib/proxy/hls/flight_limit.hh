// Keeps a segment's bytes in the queue, where they can be taken back, and out of the network's buffers.
#pragma once

#include "weir/exchange.hh"

namespace weir::proxy::hls {

/// The shortest round trip that a connection has had. Later ones include the time spent in buffers.
struct MinRoundTrip {
    void observe(const Path &path) {
        if (path.round_trip != 0 && (time == 0 || path.round_trip < time))
            time = path.round_trip;
    }

    Time time = 0;
};

/// TCP may put many seconds of data into the buffer before a slow link, or overrun it and then wait
/// for a timeout. This lets one reply have only as much on its way as keeps the link busy.
class FlightLimit {
  public:
    /// Whether further bytes should wait. `sent` is the number of the reply's bytes that have left.
    bool is_reached(Time now, const Path &path, Time min_round_trip, uint64_t sent);

  private:
    /// Once the connection has delivered `_mark`, the reply's first `_sent_at_mark` bytes are there.
    uint64_t _mark = 0;
    uint64_t _sent_at_mark = 0;
    uint64_t _acknowledged = 0;
    uint64_t _delivered = 0;
    Time _progressed_at = 0;
};

} // namespace weir::proxy::hls
