#include "proxy/jpeg/client_rates.hh"

#include <algorithm>

namespace weir::proxy::jpeg {

/// An unknown port replaces the connection that was seen least recently.
ClientRates::Connection &ClientRates::Link::connection(uint16_t port) {
    Connection *oldest = connections.data();
    for (Connection &known : connections) {
        if (known.port == port)
            return known;
        if (known.seen_at < oldest->seen_at)
            oldest = &known;
    }
    return *oldest = {port};
}

/// Adds the connections that must still be sending what they had when they were last seen. One that
/// has no rate yet is taken to be as fast as `own`.
uint64_t ClientRates::Link::total_rate(const Connection &own, Time now) const {
    uint64_t total = own.rate;
    for (const Connection &other : connections) {
        const uint64_t share = other.rate != 0 ? other.rate : own.rate;
        const double seconds = static_cast<double>(now - other.seen_at) / second;
        if (&other != &own && seconds * share < other.undelivered)
            total += share;
    }
    return total;
}

std::optional<uint64_t> ClientRates::update(const Endpoint &client, const Path &path, Time now) {
    const std::string_view address = client.address_bytes().text();
    const std::lock_guard lock(_mutex);
    if (!_links.find(address))
        _links.put(std::string(address), {});
    Link &link = *_links.find(address);
    Connection &own = link.connection(client.port);
    // The path of an idle connection still shows its old rate, which must not count as new.
    const bool is_new = path.delivered != own.delivered;
    own = {client.port, now, path.delivered, path.in_flight + path.unsent,
           path.is_saturated ? path.rate : 0};

    if (is_new && (path.is_saturated || path.rate >= _fast_rate)) {
        link.rate = path.is_saturated ? link.total_rate(own, now) : path.rate;
        link.measured_at = now;
    }
    if (now - link.measured_at > lifetime)
        return std::nullopt;
    // Another client behind the same address may have been the slow one.
    return std::max(link.rate, path.rate);
}

} // namespace weir::proxy::jpeg
