// Remembers the rate of each client's link, across its connections.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "proxy/core/lru_map.hh"
#include "weir/exchange.hh"

namespace weir::proxy::jpeg {

/// A browser's connections share one link, so each measures only a part of its rate, and a new one
/// measures nothing. This table adds their rates up by address. All threads share it.
class ClientRates {
  public:
    static constexpr Time lifetime = 30 * second;
    /// It is enough for about 8,000 addresses. Those that were seen least recently are evicted.
    static constexpr size_t max_memory = 4 * mebibyte;
    static constexpr size_t max_connections = 8;

    /// A link that has carried `fast_rate` bytes in a second needs no further proof.
    explicit ClientRates(uint64_t fast_rate) : _fast_rate(fast_rate) {}

    /// Takes in the state of one connection. Returns the bytes that its link carries in a second, if
    /// that is known, or any rate from `fast_rate` up.
    std::optional<uint64_t> update(const Endpoint &client, const Path &path, Time now);

  private:
    struct Connection {
        uint16_t port = 0;
        Time seen_at = -never;
        uint64_t delivered = 0;
        uint64_t undelivered = 0;
        /// It is 0 unless the connection was saturated.
        uint64_t rate = 0;
    };
    struct Link {
        Connection &connection(uint16_t port);
        uint64_t total_rate(const Connection &own, Time now) const;

        std::array<Connection, max_connections> connections{};
        uint64_t rate = 0;
        Time measured_at = -never;
    };

    const uint64_t _fast_rate;
    std::mutex _mutex;
    LruMap<Link> _links{max_memory};
};

} // namespace weir::proxy::jpeg
