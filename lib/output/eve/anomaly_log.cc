#include "output/eve/anomaly_log.hh"

#include <utility>

namespace weir::output {

void AnomalyRecorder::handle(const Event &event, Control &control) {
    const bool blocked = control.dropping();
    if (!blocked && _choice == Choice::blocked)
        return;
    if (event.flow ? is_new_to_flow(event, blocked) : is_within_rate(event, blocked))
        _writer->write(event, control);
}

void AnomalyRecorder::flush() {
    for (size_t anomaly = 0; anomaly < anomaly_count; ++anomaly)
        for (const bool blocked : {false, true})
            report_omitted(static_cast<Anomaly>(anomaly), blocked);
    _writer->flush();
}

bool AnomalyRecorder::is_new_to_flow(const Event &event, bool blocked) {
    Recorded &recorded = _flows[event.slot];
    if (recorded.serial != event.flow->serial)
        recorded = {event.flow->serial, {}, {}};
    const size_t kind = (static_cast<size_t>(event.anomaly) * 2 + event.direction) * 2 + blocked;
    const bool is_first = !recorded.kinds[kind];
    recorded.kinds.set(kind);

    uint8_t &gaps = recorded.gaps[event.direction];
    if (event.anomaly != Anomaly::gap || gaps == gaps_per_stream)
        return is_first;
    ++gaps;
    return true;
}

bool AnomalyRecorder::is_within_rate(const Event &event, bool blocked) {
    Rate &rate = _rates[static_cast<size_t>(event.anomaly)][blocked];
    if (rate.second != event.time / second) {
        report_omitted(event.anomaly, blocked);
        rate = {event.time / second};
    }
    if (rate.written < (blocked ? blocks_per_second : records_per_second)) {
        ++rate.written;
        return true;
    }
    ++rate.omitted;
    rate.last_omitted = event.time;
    return false;
}

void AnomalyRecorder::report_omitted(Anomaly anomaly, bool blocked) {
    Rate &rate = _rates[static_cast<size_t>(anomaly)][blocked];
    if (rate.omitted != 0)
        _writer->write_omitted(anomaly, blocked, std::exchange(rate.omitted, 0), rate.last_omitted);
}

void VerdictRecorder::handle(const Event &event, Control &control) {
    if (!control.dropping())
        return;
    if (!event.flow ||
        std::exchange(_serials[event.slot], event.flow->serial) != event.flow->serial)
        _writer->write_verdict(event, control, _element);
}

bool names_hosts(const Event &error) {
    const Anomaly anomaly = error.anomaly;
    const bool is_of_middlebox =
        anomaly >= Anomaly::spoofed_source && anomaly <= Anomaly::no_next_hop;
    const bool is_of_fragment =
        anomaly == Anomaly::fragment_conflict || anomaly == Anomaly::fragment_blocked ||
        anomaly == Anomaly::fragment_timeout || anomaly == Anomaly::fragment_evicted;
    // A generated layer may join pieces below any addresses.
    return error.packet && (is_of_middlebox || is_of_fragment) && error.packet->key.ip_version != 0;
}

} // namespace weir::output
