// Measures one TCP connection.
#pragma once

#include "apps/measure/stopwatch.hh"
#include "engine/tcp/segment.hh"
#include "weir/tcp_measures.hh"

namespace weir::apps {

class ConnectionMeter {
  public:
    /// Takes a `packet` event on the sender's hook.
    void on_packet(const Event &event);
    /// The last packet overlaps bytes that were seen, so it was not merely late.
    void on_rexmit(const Event &event);

    const TcpMeasures &measures() const { return _measures; }

  private:
    /// The sequence numbers here count the SYN and the FIN.
    struct Sender {
        Stopwatch stopwatch;
        Time hole_time = 0;       ///< when the newest hole appeared
        Time older_hole_time = 0; ///< when the hole before that one appeared
        Seq hole{0};              ///< where the newest hole starts
        Seq highest{0};
        Seq syn{0};
        bool started = false;
        bool syn_seen = false;
        bool window_shut = false;
        bool was_reordered = false; ///< its last segment was counted as reordered
    };

    void on_segment(const Event &event, const Segment &segment);
    bool is_merely_late(const Event &event, const Segment &segment) const;
    Time round_trip() const;

    TcpMeasures _measures;
    std::array<Sender, 2> _senders;
};

} // namespace weir::apps
