// All that a report says about a run. Its size is bounded, and those of several engines add up.
#pragma once

#include <set>
#include <string>

#include "output/readable.hh"
#include "apps/report/ranking.hh"
#include "apps/report/timeline.hh"
#include "weir/tcp_measures.hh"

namespace weir::apps::report {

/// What an alert is about.
struct Topic {
    static constexpr size_t max_message = 200;

    uint32_t severity = 0;
    uint32_t gid = 0;
    uint32_t id = 0;
    std::string message; ///< any bytes

    bool operator<(const Topic &other) const {
        return std::tie(severity, gid, id, message) <
               std::tie(other.severity, other.gid, other.id, other.message);
    }
};

struct Alert {
    Time time;
    std::optional<std::pair<output::Endpoint, output::Endpoint>> ends; ///< sender and receiver
    Topic topic;

    bool operator<(const Alert &other) const {
        return std::tie(time, ends, topic) < std::tie(other.time, other.ends, other.topic);
    }
};

/// A protocol, and the server's port if it has one.
using Service = std::pair<uint8_t, std::optional<uint16_t>>;

struct Digest {
    static constexpr size_t max_listed_alerts = 25;

    enum Total : uint8_t {
        packets,
        bytes,
        flows,
        connections,
        unanswered,
        reset,
        segments,
        retransmissions,
        reordered,
        zero_windows,
        gap_bytes,
        total_count
    };

    /// The upper ends of all classes of round trips but the last.
    static constexpr std::array<Time, 9> trip_limits = {
        100 * microsecond, 300 * microsecond, millisecond,       3 * millisecond, 10 * millisecond,
        30 * millisecond,  100 * millisecond, 300 * millisecond, second};
    using TripCounts = std::array<uint64_t, trip_limits.size() + 1>;

    std::array<uint64_t, total_count> totals{};
    std::array<uint64_t, anomaly_count> anomalies{};
    std::array<TripCounts, 2> trips{}; ///< connections by their mean, as `TcpMeasures` is indexed
    Time first_time = never;
    Time last_time = 0;
    Timeline timeline;
    std::array<Ranking<output::Endpoint>, 2> hosts; ///< clients and servers, by bytes
    Ranking<Service> services;                      ///< protocols and ports, by bytes
    Ranking<std::string> applications;              ///< by bytes; the empty name is unknown
    Ranking<output::Endpoint> lossy_servers;        ///< by retransmissions
    Ranking<Topic> topics;                          ///< by alerts
    std::multiset<Alert> first_alerts;

    /// A flow that has ended. Only TCP has `measures`.
    void add_flow(const Flow &flow, std::string_view app_proto, const TcpMeasures *measures);
    /// `name` stands in for the signature of an event that has none.
    void add_alert(const Event &event, std::string_view name);
    void merge(const Digest &other);

  private:
    void add_connection(const Flow &flow, const TcpMeasures &measures);
    void list(const Alert &alert);
};

/// Where an event belongs on the timeline. A timeout may come long after the traffic that it is about.
Time moment_of(const Event &event);

} // namespace weir::apps::report
