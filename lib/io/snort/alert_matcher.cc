#include "io/snort/alert_matcher.hh"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace weir::io::snort {
namespace {

bool has_ports(const FlowKey &ends) {
    return ends.has_ports() && (ends.port[0] | ends.port[1]) != 0;
}

/// The same for both directions.
uint64_t hash_of_ends(const FlowKey &key) {
    static const uint64_t seed = std::random_device()(); // so that senders cannot choose collisions
    return XXH3_64bits_withSeed(key.address[0].data(), sizeof(Address), seed + key.port[0]) +
           XXH3_64bits_withSeed(key.address[1].data(), sizeof(Address), seed + key.port[1]);
}

/// The direction in which the alert's packet went, if it has the flow's addresses and ports.
std::optional<Direction> direction_in(const Flow &flow, const FlowKey &ends) {
    if (has_ports(ends) && ends.protocol != flow.key.protocol)
        return std::nullopt;
    for (const Direction way : {to_server, to_client})
        if (flow.source(way) == ends.address[0] && flow.destination(way) == ends.address[1] &&
            (!has_ports(ends) ||
             (flow.source_port(way) == ends.port[0] && flow.destination_port(way) == ends.port[1])))
            return way;
    return std::nullopt;
}

/// Snort keeps only microseconds.
Time rounded(Time time) {
    return time - time % microsecond;
}

/// How far a time lies outside a flow's life.
Time distance(const Flow &flow, Time time) {
    return std::max({rounded(flow.first_time) - time, time - flow.last_time, Time{0}});
}

bool carries_addresses(Bytes frame, const FlowKey &ends) {
    const size_t size = ends.ip_version == 4 ? 4 : 16;
    std::array<uint8_t, 2 * sizeof(Address)> pair{};
    std::copy_n(ends.address[1].begin(), size,
                std::copy_n(ends.address[0].begin(), size, pair.begin()));
    return ends.ip_version == 0 || memmem(frame.data, frame.size, pair.data(), 2 * size);
}

} // namespace

void AlertMatcher::add_flow(const Engine &engine, FlowId id) {
    if (_flows.size() > 2 * engine.counters().active + 1024)
        for (auto entry = _flows.begin(); entry != _flows.end();)
            entry = engine.find(entry->second) ? std::next(entry) : _flows.erase(entry);
    if (const Flow *flow = engine.find(id); flow && flow->key.has_ports())
        _flows.emplace(std::pair(hash_of_ends(flow->key), rounded(flow->first_time)), id);
}

void AlertMatcher::add(const Engine &engine, Alert alert, uint64_t sent) {
    const std::optional<FlowId> named = look_up(engine, alert);
    _pending.push_back({std::move(alert), sent, named});
}

/// Of the flows with the alert's addresses and ports, the one that is nearest in time.
std::optional<FlowId> AlertMatcher::look_up(const Engine &engine, const Alert &alert) const {
    // Flows with the same ends overlap in time only if their VLANs or tunnels differ.
    constexpr unsigned neighbours = 64;
    std::optional<FlowId> best;
    std::pair<Time, uint64_t> best_rank;
    if (!has_ports(alert.ends))
        return best;
    const uint64_t hash = hash_of_ends(alert.ends);
    const auto consider = [&](auto entry, const auto &end) {
        for (unsigned n = 0; n < neighbours && entry != end && entry->first.first == hash;
             ++n, ++entry) {
            const Flow *flow = engine.find(entry->second);
            if (!flow || !direction_in(*flow, alert.ends))
                continue;
            if (const std::pair rank(distance(*flow, alert.time), flow->serial);
                !best || rank < best_rank) {
                best = entry->second;
                best_rank = rank;
            }
        }
    };
    const auto later = _flows.upper_bound({hash, alert.time});
    consider(std::make_reverse_iterator(later), _flows.rend());
    consider(later, _flows.end());
    return best;
}

/// `choose(pending, flow)` says whether to take an alert, and may set its flow.
template <typename Choose>
std::vector<AlertMatcher::Match> AlertMatcher::take_if(const Engine &engine, Choose choose) {
    std::vector<Match> matches;
    for (auto pending = _pending.begin(); pending != _pending.end();) {
        std::optional<FlowId> id;
        if (!choose(*pending, id)) {
            ++pending;
            continue;
        }
        const Flow *flow = id ? engine.find(*id) : nullptr;
        const auto direction = flow ? direction_in(*flow, pending->alert.ends) : std::nullopt;
        matches.push_back({std::move(pending->alert), id, direction.value_or(to_server)});
        pending = _pending.erase(pending);
    }
    return matches;
}

std::vector<AlertMatcher::Match> AlertMatcher::take_for_packet(const Engine &engine,
                                                               std::optional<FlowId> id,
                                                               const Frame &frame,
                                                               bool is_fragment) {
    const Flow *flow = id ? engine.find(*id) : nullptr;
    return take_if(engine, [&](const Pending &pending, std::optional<FlowId> &chosen) {
        const Alert &alert = pending.alert;
        chosen = id;
        // Snort 2.9 gives a rule's alert on a reassembled datagram no ports, and the time of an
        // earlier fragment. The flow is that of the fragment that completes the datagram.
        if (!pending.named && is_fragment && alert.is_about_content())
            return flow && alert.time <= frame.time && carries_addresses(frame.bytes, alert.ends);
        if (!pending.named)
            return alert.time == rounded(frame.time) && carries_addresses(frame.bytes, alert.ends);
        if (!flow || alert.time > frame.time || !direction_in(*flow, alert.ends))
            return false;
        return alert.time == rounded(frame.time) || distance(*flow, alert.time) == 0;
    });
}

std::vector<AlertMatcher::Match> AlertMatcher::take_for_flow(const Engine &engine, FlowId id) {
    return take_if(engine, [&](const Pending &pending, std::optional<FlowId> &chosen) {
        chosen = id;
        return pending.named == id;
    });
}

std::vector<AlertMatcher::Match> AlertMatcher::take_overdue(const Engine &engine,
                                                            uint64_t returned) {
    return take_if(engine, [&](const Pending &pending, std::optional<FlowId> &chosen) {
        if (pending.sent > returned)
            return false;
        chosen = pending.named && engine.find(*pending.named) ? pending.named : std::nullopt;
        return true;
    });
}

} // namespace weir::io::snort
