#include "apps/measure/connection_meter.hh"

#include <utility>

namespace weir::apps {
namespace {

using namespace tcp_flag;

/// Stands in for the round trip until both ends have been timed.
constexpr Time assumed_round_trip = 3 * millisecond;

void add(RoundTrips &trips, Time sample) {
    trips.min = trips.samples++ == 0 ? sample : std::min(trips.min, sample);
    trips.max = std::max(trips.max, sample);
    trips.sum = std::min(trips.sum + sample, never);
}

/// Whether the engine took the segment as part of this stream.
bool fits(const Segment &segment, const TcpEnd &end) {
    return end.anchored && segment.end() - end.highest <= 0 &&
           end.highest - segment.end() <= static_cast<int64_t>(end.length());
}

} // namespace

void ConnectionMeter::on_packet(const Event &event) {
    const Segment segment(*event.packet);
    const Direction back = opposite(event.direction);
    Sender &sender = _senders[event.direction];
    EndMeasures &measures = _measures[event.direction];
    sender.was_reordered = false;
    if (segment.has(rst))
        return;

    sender.window_shut =
        TcpHeader{event.packet->transport}.window() == 0 && !segment.has(syn | fin);
    measures.zero_windows += sender.window_shut;
    if (segment.has(ack))
        if (const std::optional<Time> trip = _senders[back].stopwatch.stop(segment.ack, event.time))
            add(measures.round_trips, *trip);

    const TcpEnd &end = event.flow->tcp[event.direction];
    if ((segment.length != 0 || segment.has(syn | fin)) && fits(segment, end))
        on_segment(event, segment);
    if (end.length() > measures.stream_bytes) {
        measures.stream_bytes = end.length();
        measures.sending = std::max<Time>(event.time - event.flow->first_time, 0);
    }
}

void ConnectionMeter::on_segment(const Event &event, const Segment &segment) {
    Sender &sender = _senders[event.direction];
    EndMeasures &measures = _measures[event.direction];
    const Seq begin = segment.first - uint64_t{segment.has(syn)};
    const Seq end = segment.end() + segment.has(fin);

    if (!sender.started || (segment.has(syn) && sender.syn_seen && begin != sender.syn)) {
        sender = {};
        sender.started = true;
        sender.highest = sender.hole = begin;
        sender.hole_time = sender.older_hole_time = event.time;
    } else if (segment.length == 1 && !segment.has(syn | fin)) {
        const bool is_keep_alive = end == sender.highest;
        const bool is_probe =
            begin == sender.highest && _senders[opposite(event.direction)].window_shut;
        if (is_keep_alive) // it may be a resent byte, which must not be timed
            sender.stopwatch.cancel_from(begin);
        if (is_keep_alive || is_probe)
            return;
    }

    ++measures.segments;
    if (begin - sender.highest < 0) {
        sender.was_reordered = is_merely_late(event, segment);
        ++(sender.was_reordered ? measures.reordered : measures.retransmissions);
        sender.stopwatch.cancel_from(begin);
    } else {
        if (begin != sender.highest) {
            sender.hole = sender.highest;
            sender.older_hole_time = std::exchange(sender.hole_time, event.time);
        }
        sender.stopwatch.start(end, event.time);
    }
    if (end - sender.highest > 0)
        sender.highest = end;
    if (segment.has(syn)) {
        sender.syn_seen = true;
        sender.syn = begin;
    }
}

// Whether a segment that fills a hole was only reordered. The retransmission of a segment that was
// lost before the monitor also fills a hole, but comes at least a round trip later, since its
// sender must first learn of the loss.
bool ConnectionMeter::is_merely_late(const Event &event, const Segment &segment) const {
    const Sender &sender = _senders[event.direction];
    if (segment.has(syn) || segment.length == 0)
        return segment.has(syn) && !sender.syn_seen;
    const Time since = segment.first - sender.hole >= 0 ? sender.hole_time : sender.older_hole_time;
    return event.time - since < round_trip();
}

void ConnectionMeter::on_rexmit(const Event &event) {
    if (std::exchange(_senders[event.direction].was_reordered, false)) {
        --_measures[event.direction].reordered;
        ++_measures[event.direction].retransmissions;
    }
}

Time ConnectionMeter::round_trip() const {
    const RoundTrips &client = _measures[to_server].round_trips;
    const RoundTrips &server = _measures[to_client].round_trips;
    return client.samples == 0 || server.samples == 0 ? assumed_round_trip
                                                      : client.min + server.min;
}

} // namespace weir::apps
