#include "apps/middlebox/nat_table.hh"

#include <algorithm>
#include <numeric>

#include "weir/tcp.hh"

namespace weir::apps::middlebox {
namespace {

/// By stage: RFC 4787's REQ-5, RFC 5508's REQ-2 and RFC 5382's REQ-5.
constexpr Time timeouts[] = {300 * second, 60 * second, 240 * second, 7440 * second, 240 * second};

size_t session_limit(const Options &options) {
    constexpr uint64_t session_size = 200; // with its entry in the index, and a mapping
    return std::min<uint64_t>(options.flows.capacity, options.memory_share(25) / session_size) *
           options.threads;
}

} // namespace

NatTable::NatTable(PortRange ports, const Options &options)
    : _hash{options.flows.hash_seed}, _capacity(session_limit(options)), _first_port(ports.first),
      _mappings(0, _hash) {
    for (Ports &space : _ports) {
        space.free.resize(ports.size());
        std::iota(space.free.begin(), space.free.end(), _first_port);
        space.owners.resize(space.free.size());
    }
    for (auto &index : _index)
        index = std::unordered_map<uint64_t, Position, KeyedHash>(0, _hash);
}

void NatTable::advance(Time now) {
    _now = std::max(_now, now);
    for (std::list<Session> &stage : _stages)
        while (!stage.empty() && stage.front().deadline <= _now)
            end(stage.begin());
}

NatTable::Mapping *NatTable::by_inside(const Endpoint &inside) {
    const auto found = _mappings.find(inside);
    return found == _mappings.end() ? nullptr : &found->second;
}

NatTable::Mapping *NatTable::by_port(Service service, uint16_t port) const {
    const std::vector<Mapping *> &owners = _ports[static_cast<size_t>(service)].owners;
    const uint32_t at = port - _first_port;
    return at < owners.size() ? owners[at] : nullptr;
}

uint64_t NatTable::key_of(const Mapping &mapping, const Endpoint &remote) {
    const uint16_t port = remote.service == Service::tcp ? remote.port : 0;
    return uint64_t{remote.address} << 32 | uint32_t{port} << 16 | mapping.port;
}

std::optional<NatTable::Position> NatTable::find(const Mapping *mapping,
                                                 const Endpoint &remote) const {
    if (!mapping)
        return std::nullopt;
    const auto &index = _index[static_cast<size_t>(remote.service)];
    const auto found = index.find(key_of(*mapping, remote));
    return found == index.end() ? std::nullopt : std::optional(found->second);
}

std::optional<NatTable::Position> NatTable::start(const Endpoint &inside, const Endpoint &remote) {
    if (sessions() >= _capacity && !end_oldest_closed())
        return std::nullopt;
    Mapping *mapping = by_inside(inside);
    if (!mapping)
        mapping = map(inside);
    if (!mapping)
        return std::nullopt;
    ++mapping->sessions;
    Session fresh{mapping, remote, 0, 0, {}};
    fresh.stage = stage_of(fresh);
    fresh.deadline = _now + timeouts[fresh.stage];
    const auto session = _stages[fresh.stage].insert(_stages[fresh.stage].end(), fresh);
    _index[static_cast<size_t>(remote.service)].emplace(key_of(*mapping, remote), session);
    return session;
}

/// Picks a port that an outsider cannot guess (RFC 6056).
NatTable::Mapping *NatTable::map(const Endpoint &inside) {
    Ports &ports = ports_of(inside.service);
    while (ports.free.empty())
        if (inside.service != Service::tcp || !end_oldest_closed())
            return nullptr;
    std::swap(ports.free[_hash(++_draws) % ports.free.size()], ports.free.back());
    Mapping &mapping = _mappings[inside] = {inside, {}, ports.free.back(), 0};
    ports.free.pop_back();
    return ports.owners[mapping.port - _first_port] = &mapping;
}

NatTable::Stage NatTable::stage_of(const Session &session) {
    if (session.remote.service != Service::tcp)
        return session.remote.service == Service::udp ? udp : icmp;
    const auto [out, in] = session.flags;
    if (((out | in) & tcp_flag::rst) != 0 || (out & in & tcp_flag::fin) != 0)
        return closed;
    return (out & in & tcp_flag::ack) != 0 ? established : transitory;
}

void NatTable::refresh(Position session, bool inbound, uint8_t flags) {
    using namespace tcp_flag;
    if (!inbound && (flags & (syn | ack)) == syn && session->stage == closed)
        session->flags = {};
    // Traffic after a RST shows that its receiver did not believe it (RFC 7857).
    for (uint8_t &sent : session->flags)
        sent &= ~rst;
    session->flags[inbound] |= flags;

    const Stage stage = stage_of(*session);
    _stages[stage].splice(_stages[stage].end(), _stages[session->stage], session);
    session->stage = stage;
    session->deadline = _now + timeouts[stage];
}

bool NatTable::end_oldest_closed() {
    if (_stages[closed].empty())
        return false;
    end(_stages[closed].begin());
    return true;
}

void NatTable::end(Position session) {
    Mapping &mapping = *session->mapping;
    const Endpoint inside = mapping.inside;
    _index[static_cast<size_t>(inside.service)].erase(key_of(mapping, session->remote));
    _stages[session->stage].erase(session);
    if (--mapping.sessions != 0)
        return;
    Ports &ports = ports_of(inside.service);
    ports.owners[mapping.port - _first_port] = nullptr;
    ports.free.push_back(mapping.port);
    _mappings.erase(inside);
}

} // namespace weir::apps::middlebox
