#include "apps/report/collector.hh"

namespace weir::apps::report {

void Collector::handle(const Event &event, Control &control) {
    switch (event.kind) {
    case EventKind::packet:
        count_frame(event, event.direction == to_server ? Timeline::bytes_to_server
                                                        : Timeline::bytes_to_client);
        return measure(event, control);
    case EventKind::rexmit:
        return measure(event, control);
    case EventKind::orphan:
        return count_frame(event, Timeline::bytes_in_no_flow);
    case EventKind::error:
        ++_digest.anomalies[static_cast<size_t>(event.anomaly)];
        if (event.anomaly == Anomaly::gap) {
            _digest.totals[Digest::gap_bytes] += event.chunk.gap;
            ++_digest.timeline.at(moment_of(event))[Timeline::gaps];
        }
        return;
    case EventKind::end:
        return _digest.add_flow(*event.flow, control.app_proto(), _meter.measures(event.slot));
    default:
        return;
    }
}

void Collector::count_frame(const Event &event, Timeline::Series series) {
    const uint32_t size = event.packet->frame.wire_length;
    ++_digest.totals[Digest::packets];
    _digest.totals[Digest::bytes] += size;
    _digest.timeline.at(event.time)[series] += size;
    _digest.first_time = std::min(_digest.first_time, event.time);
    _digest.last_time = std::max(_digest.last_time, event.time);
}

void Collector::measure(const Event &event, Control &control) {
    const auto resent = [&] {
        const TcpMeasures *ends = _meter.measures(event.slot);
        return ends ? (*ends)[event.direction].retransmissions : 0;
    };
    const uint64_t before = resent();
    _meter.handle(event, control);
    if (resent() != before)
        ++_digest.timeline.at(event.time)[Timeline::retransmissions];
}

} // namespace weir::apps::report
