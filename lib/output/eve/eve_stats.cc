#include "output/eve/eve_stats.hh"

#include <numeric>

#include "output/eve/eve_flows.hh"
#include "output/eve/stats_names.hh"
#include "output/nested_names.hh"
#include "weir/engine.hh"

namespace weir::output {
namespace {

/// Adds each number to what `Stats` has under its name.
class StatsFields final : public Fields {
  public:
    explicit StatsFields(Stats &stats) : _stats(stats) {}

    void number(std::string_view name, uint64_t value) override {
        _stats.numbers[std::string(name)] += value;
    }
    void flag(std::string_view, bool) override {}
    void text(std::string_view, std::string_view) override {}

  private:
    Stats &_stats;
};

constexpr std::pair<std::string_view, uint8_t> counted_transports[] = {{"tcp", protocol::tcp},
                                                                       {"udp", protocol::udp},
                                                                       {"icmpv4", protocol::icmp},
                                                                       {"icmpv6", protocol::icmp6}};

void add_decoder_stats(const Counters &counters, Fields &stats) {
    const auto &[ipv4, ipv6] = counters.datagrams;
    stats.number("decoder.pkts", counters.packets);
    stats.number("decoder.bytes", counters.bytes);
    stats.number("decoder.invalid", counters.orphans - counters.of(Anomaly::not_ip));
    stats.number("decoder.too_many_layers", counters.of(Anomaly::too_many_layers));
    stats.number("decoder.ipv4", std::accumulate(ipv4.begin(), ipv4.end(), uint64_t{0}));
    stats.number("decoder.ipv6", std::accumulate(ipv6.begin(), ipv6.end(), uint64_t{0}));
    stats.number("decoder.sctp", ipv4[protocol::sctp] + ipv6[protocol::sctp]);
    for (const auto &[name, number] : counted_transports)
        stats.number(fmt::format("decoder.{}", name), ipv4[number] + ipv6[number]);
}

void add_engine_stats(const Counters &counters, Fields &stats) {
    stats.number("flow.total", counters.flows);
    stats.number("flow.active", counters.active);
    stats.number("flow.get_used", counters.evicted);
    stats.number("tcp.invalid_checksum", counters.of(Anomaly::bad_checksum));
    stats.number("tcp.overlap", counters.retransmissions);
    stats.number("tcp.overlap_diff_data", counters.of(Anomaly::overlap_conflict));
    stats.number("tcp.reassembly_gap", counters.of(Anomaly::gap));
    stats.number("tcp.reassembly_memuse", counters.held_memory + counters.history_memory);
    stats.number("tcp.stream_depth_reached", counters.of(Anomaly::depth_reached));
    for (size_t i = 1; i < anomaly_count; ++i)
        if (counters.anomalies[i] != 0)
            stats.number(fmt::format("anomalies.{}", name_of(static_cast<Anomaly>(i))),
                         counters.anomalies[i]);
}

} // namespace

Stats &Stats::operator+=(const Stats &more) {
    stamp = std::max(stamp, more.stamp);
    uptime = std::max(uptime, more.uptime);
    for (const auto &[name, number] : more.numbers)
        numbers[name] += number;
    return *this;
}

std::optional<Stats> StatsCollector::add(int64_t interval, const Stats &part, uint32_t engines) {
    const std::lock_guard lock(_mutex);
    const auto place = _waiting.try_emplace(interval).first;
    Sum &sum = place->second;
    sum.stats += part;
    if (++sum.parts < engines) {
        if (_waiting.size() > max_waiting)
            _waiting.erase(_waiting.begin());
        return std::nullopt;
    }
    Stats whole = completed(std::move(sum.stats));
    _waiting.erase(_waiting.begin(), std::next(place)); // some engine has skipped the earlier ones
    return whole;
}

void StatsCollector::set_last(uint32_t engine, Stats part) {
    const std::lock_guard lock(_mutex);
    _last[engine] = std::move(part);
}

std::optional<Stats> StatsCollector::last() const {
    const std::lock_guard lock(_mutex);
    if (_last.empty())
        return std::nullopt;
    Stats sum;
    for (const auto &[engine, part] : _last)
        sum += part;
    return completed(std::move(sum));
}

void StatsCollector::set_kernel_drops(uint64_t drops) {
    const std::lock_guard lock(_mutex);
    _kernel_drops = drops;
}

/// Adds the numbers that are not sums.
Stats StatsCollector::completed(Stats sum) const {
    const uint64_t packets = sum.numbers["decoder.pkts"];
    sum.numbers["decoder.avg_pkt_size"] = packets == 0 ? 0 : sum.numbers["decoder.bytes"] / packets;
    if (_kernel_drops) {
        sum.numbers["capture.kernel_packets"] = packets + *_kernel_drops;
        sum.numbers["capture.kernel_drops"] = *_kernel_drops;
    }
    return sum;
}

void EveStatsRecord::write(const Stats &stats) {
    begin(stats.stamp, "stats");
    json().open_object("stats");
    json().number("uptime", stats.uptime / second);
    NestedNames names(json());
    for (const auto &[path, number] : stats.numbers)
        json().number(names.enter(path), number);
    names.leave();
    json().close_object();
    finish();
}

EveStatsWriter::EveStatsWriter(Log &log, std::shared_ptr<StatsCollector> collector, Time interval,
                               const Options &options)
    : _record(log), _collector(std::move(collector)), _interval(interval), _engine(options.thread),
      _engines(options.threads), _is_inline(options.flows.forwarding) {}

void EveStatsWriter::handle(const Event &event, Control &control) {
    const Flow &flow = *event.flow;
    if (event.kind == EventKind::start) {
        ++_started[flow.key.protocol];
        _midstream +=
            flow.tracked && event.packet && !TcpHeader{event.packet->transport}.has(tcp_flag::syn);
        return;
    }
    _reused += event.reason == EndReason::tcp_reuse;
    if (!flow.labelled && !could_be_named(flow))
        return;
    const std::string_view name = flow.labelled ? control.app_proto() : "failed";
    auto counts = _ended.find(name);
    if (counts == _ended.end())
        counts = _ended.try_emplace(std::string(name)).first;
    ++counts->second[flow.key.protocol == protocol::udp];
}

void EveStatsWriter::add_stats(Fields &stats) const {
    for (const auto &[name, number] : counted_transports)
        stats.number(fmt::format("flow.{}", name), _started[number]);
    stats.number("flow.tcp_reuse", _reused);
    stats.number("tcp.sessions", _started[protocol::tcp]);
    stats.number("tcp.midstream_pickups", _midstream);
    stats.number("detect.alert", 0); // each log of alerts adds its own
    for (const auto &[name, counts] : _ended)
        for (const uint8_t transport : {protocol::tcp, protocol::udp})
            if (const uint64_t flows = counts[transport == protocol::udp])
                stats.number("app_layer.flow." + stats_name_of(name, transport), flows);
}

Stats EveStatsWriter::part_of(const EngineStatus &status) const {
    Stats part{status.stamp, status.clock - _start.value_or(status.clock), {}};
    StatsFields stats(part);
    add_decoder_stats(status.counters, stats);
    add_engine_stats(status.counters, stats);
    if (_is_inline) {
        stats.number("ips.accepted", status.counters.packets - status.counters.dropped);
        stats.number("ips.blocked", status.counters.dropped);
    }
    for (const Subscriber *subscriber : status.subscribers)
        subscriber->add_stats(stats);
    return part;
}

// Intervals count from the epoch, so that engines agree on them without a common start.
void EveStatsWriter::on_tick(const EngineStatus &status) {
    if (status.is_last)
        return _collector->set_last(_engine, part_of(status));
    const int64_t intervals = _interval == 0 ? 0 : status.clock / _interval;
    const bool has_ended = std::exchange(_intervals, intervals) != intervals;
    if (!_start)
        _start = status.clock;
    else if (has_ended)
        if (const std::optional<Stats> sum = _collector->add(intervals, part_of(status), _engines))
            _record.write(*sum);
}

} // namespace weir::output
