// The connections that parsers have been told to expect, such as FTP's data connections.
#pragma once

#include <list>
#include <map>

#include "weir/protocol.hh"

namespace weir::proto {

/// Each engine has its own, and needs no lock: an expected connection is between the same two hosts
/// as the one that announces it, and all traffic between two hosts is on one thread.
class ExpectedFlows {
  public:
    static constexpr Time lifetime = 3600 * second;
    static constexpr size_t most_per_host_pair = 256;
    /// What an entry is reckoned to take, with its detail.
    static constexpr size_t entry_size = 5000;

    explicit ExpectedFlows(uint64_t memory) : _capacity(memory / entry_size + 1) {}

    /// It replaces an earlier one for the same port. At either limit the oldest is dropped, and the
    /// result is false if that was to make room for other hosts.
    bool add(const Flow &parent, const Protocol &protocol, const ExpectedFlow &expected, Time now);
    bool has(const Flow &flow, const Protocol &protocol, Time now) const {
        return !_entries.empty() && find(flow, protocol, now) != _by_hosts.end();
    }
    /// Removes the entry that the flow fits, and returns its detail. Null if there is none.
    std::shared_ptr<Detail> claim(const Flow &flow, const Protocol &protocol, Time now);

  private:
    /// A flow's key without its ports.
    struct Hosts {
        explicit Hosts(const Flow &flow) : key(flow.key) { key.port = {}; }
        bool operator<(const Hosts &other) const {
            return std::memcmp(&key, &other.key, sizeof key) < 0;
        }

        FlowKey key;
    };
    struct Entry {
        Hosts hosts;
        Address listener;
        uint16_t port;
        const Protocol *protocol;
        Time expiry;
        std::shared_ptr<Detail> detail;
    };
    using Index = std::multimap<Hosts, std::list<Entry>::iterator>;

    Index::const_iterator find(const Flow &flow, const Protocol &protocol, Time now) const;
    void remove(Index::const_iterator place);
    void remove_oldest() { remove(_by_hosts.lower_bound(_entries.front().hosts)); }

    size_t _capacity;
    std::list<Entry> _entries; ///< the oldest first
    Index _by_hosts;           ///< for each pair of hosts, the oldest first
};

} // namespace weir::proto
