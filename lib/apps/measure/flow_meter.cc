#include "apps/measure/flow_meter.hh"

namespace weir::apps {
namespace {

struct Measure {
    std::array<std::string_view, 2> names; ///< as `TcpMeasures` is indexed
    uint64_t (*read)(const EndMeasures &);
    bool needs_samples = false;
};

uint64_t in_microseconds(Time span) {
    return (span + microsecond / 2) / microsecond;
}

using End = const EndMeasures &;
const Measure end_measures[] = {
    {{"client_rtt_samples", "server_rtt_samples"}, [](End end) { return end.round_trips.samples; }},
    {{"client_rtt_us", "server_rtt_us"},
     [](End end) { return in_microseconds(end.round_trips.mean()); },
     true},
    {{"client_rtt_min_us", "server_rtt_min_us"},
     [](End end) { return in_microseconds(end.round_trips.min); },
     true},
    {{"client_rtt_max_us", "server_rtt_max_us"},
     [](End end) { return in_microseconds(end.round_trips.max); },
     true},
    {{"client_segments", "server_segments"}, [](End end) { return end.segments; }},
    {{"client_retransmissions", "server_retransmissions"},
     [](End end) { return end.retransmissions; }},
    {{"client_reordered", "server_reordered"}, [](End end) { return end.reordered; }},
    {{"client_zero_windows", "server_zero_windows"}, [](End end) { return end.zero_windows; }},
    {{"client_goodput_bps", "server_goodput_bps"}, [](End end) { return end.goodput_bps(); }},
};

} // namespace

std::vector<std::string> FlowMeter::fields() {
    std::vector<std::string> names = {"rtt_us", "retransmissions"};
    for (const Measure &measure : end_measures)
        names.insert(names.end(), measure.names.begin(), measure.names.end());
    return names;
}

void FlowMeter::handle(const Event &event, Control &) {
    if (!event.flow || !event.flow->tracked)
        return;
    if (event.kind == EventKind::rexmit)
        _meters[event.slot].on_rexmit(event);
    else
        _meters[event.slot].on_packet(event);
}

const TcpMeasures *FlowMeter::measures(uint32_t slot) const {
    const ConnectionMeter *meter = _meters.find(slot);
    return meter ? &meter->measures() : nullptr;
}

void FlowMeter::describe(uint32_t slot, Fields &fields) const {
    const TcpMeasures *ends = measures(slot);
    if (!ends)
        return;
    const auto &[client, server] = *ends;
    if (client.round_trips.samples != 0 && server.round_trips.samples != 0)
        fields.number("rtt_us",
                      in_microseconds(client.round_trips.mean() + server.round_trips.mean()));
    fields.number("retransmissions", client.retransmissions + server.retransmissions);
    for (const Direction direction : {to_server, to_client})
        for (const Measure &measure : end_measures)
            if (End end = (*ends)[direction];
                !measure.needs_samples || end.round_trips.samples != 0)
                fields.number(measure.names[direction], measure.read(end));
}

} // namespace weir::apps

namespace weir::engine {

Subscription measure_tcp() {
    Subscription subscription;
    subscription.make = [](const Options &options) {
        return std::make_unique<apps::FlowMeter>(options);
    };
    subscription.events = {EventKind::packet, Hook::sender};
    subscription.also = apps::FlowMeter::also_needs;
    subscription.keeps_state = true;
    return subscription;
}

} // namespace weir::engine
