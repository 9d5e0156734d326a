// A member of a pool, and what all threads know of its health.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "proxy/core/endpoint.hh"

namespace weir::proxy {

struct Server {
    /// So many failed connects or probes in a row take a server out, and so many good probes bring
    /// it back.
    static constexpr unsigned failures_to_fall = 3;
    static constexpr unsigned successes_to_rise = 2;

    /// `host` is the name that the user gave, which a certificate must have.
    Server(const Endpoint &endpoint, std::string host, bool uses_tls);
    /// One that has no address.
    explicit Server(std::string name) : name(std::move(name)), uses_tls(false), hash(0) {}

    bool is_unreachable() const { return failed_connects >= failures_to_fall; }
    bool is_in_service() const { return !is_unreachable() && !is_unhealthy; }

    const Endpoint endpoint{};
    const std::string name; ///< `address:port`
    const std::string host;
    const bool uses_tls;
    const uint64_t hash; ///< of the name, and so the same in every process

    std::atomic<unsigned> failed_connects = 0;
    /// It fails its health checks, whether this proxy or another makes them.
    std::atomic<bool> is_unhealthy = false;
    /// As its agent reports it. 1 means that every core is busy.
    std::atomic<float> load = 0;
    std::atomic<uint64_t> requests = 0;
};

using Servers = std::vector<std::shared_ptr<Server>>;

constexpr size_t max_servers = 4096;

enum class Names : uint8_t { resolve, refuse };

/// Reads `[SCHEME://]HOST[:PORT]`. A name gives one server for each of its addresses. Without
/// `usual_port`, a missing port is HTTP's or HTTPS's. Throws `std::invalid_argument`.
Servers parse_server(std::string_view text, Names names = Names::resolve, uint16_t usual_port = 0);
/// Reads servers that are separated by spaces or commas.
Servers parse_servers(std::string_view text, uint16_t usual_port = 0);
/// Reads a file of such lines. Throws `std::runtime_error`, with the file and the line.
Servers read_servers(const std::string &path);

/// Rendezvous hashing gives a key to the candidate with the highest weight. So when a candidate
/// leaves, only its own keys move.
uint64_t rendezvous_weight(uint64_t key, uint64_t candidate);
uint64_t hash_of(std::string_view text);

} // namespace weir::proxy
