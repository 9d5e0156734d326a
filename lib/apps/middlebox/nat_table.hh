// A NAT's mappings, and the sessions that keep them alive.
#pragma once

#include <array>
#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "apps/middlebox/keyed_hash.hh"
#include "apps/middlebox/nat_options.hh"
#include "weir/options.hh"

namespace weir::apps::middlebox {

/// Each has its own space of public ports. An ICMP query's identifier serves as its port.
enum class Service : uint16_t { tcp, udp, icmp };

struct Endpoint {
    uint32_t address;
    uint16_t port;
    Service service;

    bool operator==(const Endpoint &other) const {
        return address == other.address && port == other.port && service == other.service;
    }
};

/// It is not thread-safe: engines that share one take a lock.
class NatTable {
  public:
    struct Mapping {
        Endpoint inside;
        Mac mac; ///< where the inside end's last packet came from
        uint16_t port;
        uint32_t sessions;
    };
    /// A mapping's exchange with one TCP peer, or with one address for the other services.
    struct Session {
        Mapping *mapping;
        Endpoint remote;
        Time deadline;
        uint8_t stage;
        std::array<uint8_t, 2> flags; ///< of TCP: sent from the inside, and from the outside
    };
    using Position = std::list<Session>::iterator;

    /// The options are those of one engine. The table serves all of the chain's, and holds as many
    /// sessions as they have flows, if a quarter of the memory cap has room for them.
    NatTable(PortRange ports, const Options &options);

    /// Ends the sessions that are due. Call it before anything else, for each packet.
    void advance(Time now);

    Mapping *by_inside(const Endpoint &inside);
    Mapping *by_port(Service service, uint16_t port) const;
    std::optional<Position> find(const Mapping *mapping, const Endpoint &remote) const;
    /// Starts a session, and a mapping if need be. Nothing if ports or sessions have run out.
    std::optional<Position> start(const Endpoint &inside, const Endpoint &remote);
    /// Notes a packet, with its TCP flags if it has any, and restarts the session's timer.
    void refresh(Position session, bool inbound, uint8_t flags);

    size_t mappings() const { return _mappings.size(); }
    size_t sessions() const { return _index[0].size() + _index[1].size() + _index[2].size(); }

  private:
    enum Stage : uint8_t { udp, icmp, transitory, established, closed, stage_count };
    struct Ports {
        std::vector<uint16_t> free;
        std::vector<Mapping *> owners; ///< from `_first_port` on
    };

    static uint64_t key_of(const Mapping &mapping, const Endpoint &remote);
    static Stage stage_of(const Session &session);
    Ports &ports_of(Service service) { return _ports[static_cast<size_t>(service)]; }
    Mapping *map(const Endpoint &inside);
    bool end_oldest_closed();
    void end(Position session);

    KeyedHash _hash;
    uint64_t _draws = 0;
    size_t _capacity;
    uint32_t _first_port;
    Time _now = 0;
    std::array<Ports, 3> _ports;
    std::unordered_map<Endpoint, Mapping, KeyedHash> _mappings;
    std::array<std::unordered_map<uint64_t, Position, KeyedHash>, 3> _index; ///< by service
    std::array<std::list<Session>, stage_count> _stages; ///< each list is sorted by deadline
};

} // namespace weir::apps::middlebox
