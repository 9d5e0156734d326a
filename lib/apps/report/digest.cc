#include "apps/report/digest.hh"

namespace weir::apps::report {
namespace {

template <size_t Size>
void add_each(std::array<uint64_t, Size> &sums, const std::array<uint64_t, Size> &counts) {
    for (size_t i = 0; i < Size; ++i)
        sums[i] += counts[i];
}

} // namespace

void Digest::add_flow(const Flow &flow, std::string_view app_proto, const TcpMeasures *measures) {
    const uint64_t size = flow.bytes[to_server] + flow.bytes[to_client];
    ++totals[flows];
    for (const Direction direction : {to_server, to_client})
        hosts[direction].add(output::Endpoint::of(flow, direction).host(), size);
    services.add({flow.key.protocol, output::Endpoint::of(flow, to_client).port}, size);
    applications.add(std::string(app_proto), size);
    if (measures)
        add_connection(flow, *measures);
}

void Digest::add_connection(const Flow &flow, const TcpMeasures &measures) {
    const uint8_t client_flags = flow.tcp[to_server].flags;
    const uint8_t server_flags = flow.tcp[to_client].flags;
    ++totals[connections];
    totals[unanswered] += (client_flags & (tcp_flag::syn | tcp_flag::ack)) == tcp_flag::syn &&
                          flow.packets[to_client] == 0;
    totals[reset] += ((client_flags | server_flags) & tcp_flag::rst) != 0;

    uint64_t resent = 0;
    for (const Direction direction : {to_server, to_client}) {
        const EndMeasures &end = measures[direction];
        resent += end.retransmissions;
        totals[segments] += end.segments;
        totals[reordered] += end.reordered;
        totals[zero_windows] += end.zero_windows;
        if (end.round_trips.samples != 0)
            ++trips[direction][std::upper_bound(trip_limits.begin(), trip_limits.end(),
                                                end.round_trips.mean()) -
                               trip_limits.begin()];
    }
    totals[retransmissions] += resent;
    if (resent != 0)
        lossy_servers.add(output::Endpoint::of(flow, to_client), resent);
}

void Digest::add_alert(const Event &event, std::string_view name) {
    static const Signature none;
    const Signature &signature = event.signature ? *event.signature : none;
    const std::string_view message = event.signature ? signature.message : name;
    Alert alert{event.time,
                std::nullopt,
                {signature.severity, signature.gid, signature.id,
                 std::string(message.substr(0, Topic::max_message))}};
    if (message.size() > Topic::max_message)
        alert.topic.message += "\u2026";
    if (event.flow)
        alert.ends.emplace(output::Endpoint::of(*event.flow, event.direction),
                           output::Endpoint::of(*event.flow, opposite(event.direction)));
    ++timeline.at(moment_of(event))[Timeline::alerts];
    topics.add(alert.topic, 1);
    list(alert);
}

void Digest::list(const Alert &alert) {
    if (first_alerts.size() == max_listed_alerts) {
        if (!(alert < *first_alerts.rbegin()))
            return;
        first_alerts.erase(std::prev(first_alerts.end()));
    }
    first_alerts.insert(alert);
}

void Digest::merge(const Digest &other) {
    add_each(totals, other.totals);
    add_each(anomalies, other.anomalies);
    for (const Direction direction : {to_server, to_client}) {
        add_each(trips[direction], other.trips[direction]);
        hosts[direction].merge(other.hosts[direction]);
    }
    first_time = std::min(first_time, other.first_time);
    last_time = std::max(last_time, other.last_time);
    timeline.merge(other.timeline);
    services.merge(other.services);
    applications.merge(other.applications);
    lossy_servers.merge(other.lossy_servers);
    topics.merge(other.topics);
    for (const Alert &alert : other.first_alerts)
        list(alert);
}

Time moment_of(const Event &event) {
    return event.flow && !event.packet ? event.flow->last_time : event.time;
}

} // namespace weir::apps::report
