// The settings and the members of a ServerPool, which all threads share.
#pragma once

#include "proxy/core/latest.hh"
#include "proxy/pool/network.hh"

namespace weir::proxy {

enum class Policy : uint8_t { round_robin, random, sticky, least, hash, address };
inline const std::vector<std::string_view> policy_names = {"round_robin", "random", "sticky",
                                                           "least",       "hash",   "address"};

struct PoolSettings {
    std::string name;
    /// The requests that may be outstanding on one shared connection.
    unsigned pipeline = 1;
    /// To each server, from each thread.
    unsigned connections = UINT32_MAX;
    unsigned queue = 1024;
    unsigned retries = 2;
    Time connect_timeout = 2 * second;
    Time reply_timeout = 60 * second;
    Time idle_timeout = 30 * second;
    /// The path that health checks ask for. If it is empty, only connects decide.
    std::string health_path;
    std::string health_host;
    Time health_interval = second;
    /// The version of the PROXY protocol to speak, or 0.
    unsigned proxy_protocol = 0;
    /// The server is the address to which an intercepted client wanted to connect.
    bool is_original = false;
    /// The only server is the program that has delegated the client's connection.
    bool is_program = false;
    bool keeps_source = false;
    bool keeps_reserved_ports = false;

    /// Whether a connection tells its server about one client, and so cannot serve another.
    bool has_private_links() const {
        return proxy_protocol != 0 || is_original || is_program || keeps_source ||
               keeps_reserved_ports;
    }
};

class SharedPool {
  public:
    explicit SharedPool(PoolSettings settings) : settings(std::move(settings)) {}

    /// A server that stays keeps its state and its connections. Throws if there are too many.
    void set_servers(const Servers &wanted);
    /// Tells the threads that a server's health has changed.
    void note_change() { ++_changes; }
    bool has_changed(unsigned &seen) const {
        const unsigned changes = _changes.load(std::memory_order_acquire);
        return std::exchange(seen, changes) != changes;
    }
    std::shared_ptr<const Servers> servers() const { return _servers.get(); }

    const PoolSettings settings;
    std::atomic<Policy> policy = Policy::round_robin;
    Latest<std::shared_ptr<const TlsClient>> tls{nullptr};

  private:
    Latest<Servers> _servers{Servers()};
    std::atomic<unsigned> _changes = 1;
};

} // namespace weir::proxy
