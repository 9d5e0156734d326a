#include "proto/expected_flows.hh"

namespace weir::proto {

bool ExpectedFlows::add(const Flow &parent, const Protocol &protocol, const ExpectedFlow &expected,
                        Time now) {
    while (!_entries.empty() && _entries.front().expiry < now)
        remove_oldest();
    const Hosts hosts(parent);
    const Address &listener = parent.destination(expected.direction);
    const auto [first, last] = _by_hosts.equal_range(hosts);
    const auto same = std::find_if(first, last, [&](const Index::value_type &known) {
        return known.second->listener == listener && known.second->port == expected.port;
    });
    if (same != last)
        remove(same);
    else if (static_cast<size_t>(std::distance(first, last)) == most_per_host_pair)
        remove(first);
    const bool has_room = _entries.size() < _capacity;
    if (!has_room)
        remove_oldest();
    _entries.push_back(
        {hosts, listener, expected.port, &protocol, now + lifetime, expected.detail});
    _by_hosts.emplace(hosts, std::prev(_entries.end()));
    return has_room;
}

std::shared_ptr<Detail> ExpectedFlows::claim(const Flow &flow, const Protocol &protocol, Time now) {
    const auto place = find(flow, protocol, now);
    if (place == _by_hosts.end())
        return nullptr;
    std::shared_ptr<Detail> detail = std::move(place->second->detail);
    remove(place);
    return detail;
}

ExpectedFlows::Index::const_iterator ExpectedFlows::find(const Flow &flow, const Protocol &protocol,
                                                         Time now) const {
    // Without a handshake, the end that is taken for the client may be the one that listened.
    const bool has_handshake =
        flow.tracked &&
        ((flow.tcp[to_server].flags | flow.tcp[to_client].flags) & tcp_flag::syn) != 0;
    const auto [first, last] = _by_hosts.equal_range(Hosts(flow));
    const auto found = std::find_if(first, last, [&](const Index::value_type &known) {
        const Entry &entry = *known.second;
        const auto goes_there = [&](Direction direction) {
            return flow.destination_port(direction) == entry.port &&
                   flow.destination(direction) == entry.listener;
        };
        return entry.protocol == &protocol && now <= entry.expiry &&
               (goes_there(to_server) || (!has_handshake && goes_there(to_client)));
    });
    return found == last ? _by_hosts.end() : found;
}

void ExpectedFlows::remove(Index::const_iterator place) {
    _entries.erase(place->second);
    _by_hosts.erase(place);
}

} // namespace weir::proto
