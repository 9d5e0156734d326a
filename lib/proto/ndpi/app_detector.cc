#include "proto/ndpi/app_detector.hh"

#include <algorithm>
#include <utility>

#include "engine/tcp/segment.hh"

namespace weir::proto {
namespace {

/// How much of its stream the other end has acknowledged.
uint64_t acknowledged(const TcpEnd &end) {
    if (!end.anchored || !end.ack_seen)
        return 0;
    return std::max<int64_t>(offset_of(end.acked, end), 0);
}

bool has_payload(const Event &event) {
    return event.kind == EventKind::data ||
           (event.kind == EventKind::packet && event.flow->key.protocol == protocol::udp &&
            !event.packet->payload.empty());
}

} // namespace

void AppDetector::handle(const Event &event, Control &control) {
    const Flow &flow = *event.flow;
    if (std::exchange(_results[event.slot].evicted, false)) {
        // Whatever waits for the name, such as a BlockFlow, will never hear of this flow.
        if (control.wanted(0))
            control.report_uninspected(Anomaly::state_evicted);
        else
            control.report(Anomaly::state_evicted);
    }
    if (_results[event.slot].final || (!flow.tracked && flow.key.protocol != protocol::udp))
        return control.unsubscribe(control.self());
    if (!has_payload(event) && (event.kind == EventKind::packet || !_detections.find(event.slot)))
        return;

    Detection &detection = _detections.obtain(event.slot);
    read(event, detection);
    if (detection.session.finished() || detection.conversation.over())
        return conclude(event, detection.session.application(), control);
    _detections.touch(event.slot, [&](uint32_t evicted) { _results[evicted] = {0, true, true}; });
}

void AppDetector::read(const Event &event, Detection &detection) {
    const Flow &flow = *event.flow;
    auto &[conversation, session] = detection;
    switch (event.kind) {
    case EventKind::packet:
        return _dissector.read(session, flow, event.direction, event.packet->payload.text());
    case EventKind::data:
        conversation.add(event.direction, event.chunk,
                         acknowledged(flow.tcp[opposite(event.direction)]));
        break;
    case EventKind::close:
        conversation.close(event.direction);
        break;
    default:
        conversation.close(to_server);
        conversation.close(to_client);
    }
    while (!session.finished()) {
        const auto message = conversation.next();
        if (!message)
            break;
        _dissector.read(session, flow, message->direction, message->bytes);
    }
}

void AppDetector::conclude(const Event &event, Application application, Control &control) {
    _results[event.slot] = {application.service, true, false};
    _detections.erase(event.slot);
    control.unsubscribe(control.self());
    if (application.protocol == 0) {
        ++_counters.unknown;
        return;
    }
    ++_counters.detected;
    control.set_app_proto(_dissector.name(application.protocol));
    control.raise(event);
}

void AppDetector::forget(uint32_t slot) {
    _results[slot] = {};
    _detections.erase(slot);
}

void AppDetector::describe(uint32_t slot, Fields &fields) const {
    if (const uint16_t service = _results[slot].service)
        fields.text("service", _dissector.name(service));
}

} // namespace weir::proto
