// What can be measured of a TCP connection from the middle of its path.
#pragma once

#include <array>
#include <cstdint>

#include "weir/plan.hh"

namespace weir::engine {

/// Times from a segment passing the monitor to its acknowledgement passing it.
struct RoundTrips {
    uint64_t samples = 0; ///< if this is 0, the other fields are 0 too
    Time min = 0;
    Time max = 0;
    Time sum = 0;

    Time mean() const { return samples == 0 ? 0 : sum / static_cast<Time>(samples); }
};

/// One end of a connection. docs/monitors.md defines each measure.
struct EndMeasures {
    RoundTrips round_trips; ///< from the monitor to this end and back
    uint64_t segments = 0;  ///< that it sent with payload, a SYN or a FIN
    uint64_t retransmissions = 0;
    uint64_t reordered = 0;
    uint64_t zero_windows = 0;
    uint64_t stream_bytes = 0; ///< each byte that it sent, once
    Time sending = 0;          ///< from the flow's first packet to this end's last new byte

    uint64_t goodput_bps() const {
        return sending == 0
                   ? 0
                   : static_cast<uint64_t>(__uint128_t{stream_bytes} * 8 * second / sending);
    }
};

/// By the direction in which an end sends, as `Flow::tcp` is.
using TcpMeasures = std::array<EndMeasures, 2>;

/// The subscriber of a MeasureTCP element, and of `measure_tcp`.
class TcpMeter : public Subscriber {
  public:
    /// Null for a flow that it has not measured. Valid during the current event.
    virtual const TcpMeasures *measures(uint32_t slot) const = 0;
};

/// Add it to a scope of a plan whose options track TCP.
Subscription measure_tcp();

/// What the meter at `node` knows of the event's flow, or null.
inline const TcpMeasures *tcp_measures(const Event &event, const Control &control, NodeId node) {
    const auto *meter = dynamic_cast<const TcpMeter *>(control.peer(node));
    return meter && event.flow ? meter->measures(event.slot) : nullptr;
}

} // namespace weir::engine
