#include "proxy/pool/pool_lane.hh"

#include <fmt/format.h>

#include <unordered_map>

#include "proxy/pool/forward.hh"
#include "proxy/pool/server_link.hh"

namespace weir::proxy {
namespace {

/// A server may close an idle connection just as a request is sent on it. Few servers do that so
/// soon, so only younger connections get requests that cannot be repeated.
constexpr Time safely_idle = second / 2;

} // namespace

ServerLink *Backend::reusable_link(const Exchange &x, const Protocol::Traits &traits) {
    const auto fitting = [&](ServerLink *link) { return link && link->speaks(x) ? link : nullptr; };
    ServerLink *shared =
        traits.may_pipeline && !closes_at_once ? fitting(links_with_room.back()) : nullptr;
    // Requests that leave in one write cost the least, and wait for no reply that is already late.
    if (shared && shared->will_write())
        return shared;
    ServerLink *idle = fitting(idle_links.back());
    if (idle && (traits.is_idempotent || idle->idle_time() < safely_idle))
        return idle;
    return shared;
}

ServerLink *Backend::link_for(Exchange &x, const Protocol::Traits &traits) {
    ServerLink *used = traits.is_private ? nullptr : reusable_link(x, traits);
    if (used && !traits.wants_new_link)
        return used;
    // A server with no connection gets one even if descriptors are short, or it would never have one.
    const bool lacks_descriptors =
        pool.lane.server_links >= pool.lane.max_server_links && !pool.settings.is_program;
    if (is_at_limit() || (lacks_descriptors && link_count != 0)) {
        ServerLink *idle = idle_link() || is_at_limit() ? idle_link() : pool.idle_link();
        if (!idle)
            return used;
        idle->close();
    }
    return &ServerLink::open(x, shared_from_this(), traits.is_private);
}

bool Backend::is_at_limit() const {
    return link_count >= pool.settings.connections;
}

void Backend::note_connect(bool has_succeeded, const std::string &failure) {
    std::atomic<unsigned> &failures = server->failed_connects;
    if (has_succeeded) {
        // Only probes bring back a server that has been taken out.
        if (unsigned count = failures; count != 0 && count < Server::failures_to_fall)
            failures.compare_exchange_strong(count, 0);
        return;
    }
    pool.lane.count(Count::failed_connects);
    if (server->is_unreachable())
        return;
    pool.lane.report(
        fmt::format("{}: cannot connect to {}: {}", pool.name(), server->name, failure));
    if (++failures == Server::failures_to_fall)
        pool.shared->note_change();
}

/// The servers that the policy `sticky` has given to one client.
struct PoolLane::Assignment {
    std::vector<std::weak_ptr<Backend>> backends;
};

PoolLane::PoolLane(Lane &lane, Network &network, std::shared_ptr<SharedPool> shared)
    : lane(lane), network(network), shared(std::move(shared)), _turn(lane.thread) {}

void PoolLane::refresh() {
    if (!shared->has_changed(_changes_seen))
        return;
    _has_changed = true;
    std::unordered_map<const Server *, std::shared_ptr<Backend>> old;
    const std::vector<std::shared_ptr<Backend>> before = std::exchange(_backends, {});
    for (const std::shared_ptr<Backend> &backend : before)
        old[backend->server.get()] = backend;
    _in_service.clear();
    const std::shared_ptr<const Servers> members = shared->servers();
    for (const std::shared_ptr<Server> &server : *members) {
        auto known = old.extract(server.get());
        _backends.push_back(known ? known.mapped() : std::make_shared<Backend>(*this, server));
        if (server->is_in_service())
            _in_service.push_back(_backends.back().get());
    }
    // A server that was removed finishes the requests that it has.
    for (const std::shared_ptr<Backend> &backend : before) {
        if (old.count(backend->server.get()) == 0)
            continue;
        backend->is_removed = true;
        for (ServerLink *link : backend->idle_links.members())
            link->close();
        for (Forward *forward : backend->waiting.members())
            forward->choose_again();
    }
}

bool PoolLane::take_change() {
    refresh();
    return std::exchange(_has_changed, false);
}

std::vector<std::string> PoolLane::servers() {
    refresh();
    std::vector<std::string> names;
    names.reserve(_in_service.size());
    for (const Backend *backend : _in_service)
        names.push_back(backend->server->name);
    return names;
}

std::shared_ptr<Backend> PoolLane::find(std::string_view name) {
    refresh();
    for (const std::shared_ptr<Backend> &backend : _backends)
        if (backend->server->name == name)
            return backend;
    return nullptr;
}

std::shared_ptr<Backend> PoolLane::choose(Exchange &x, std::string_view key,
                                          const std::vector<const Server *> &tried) {
    if (settings.is_original) {
        const Endpoint &wanted = x.local_address();
        if (!x.client().is_intercepted || !tried.empty())
            return nullptr;
        return std::make_shared<Backend>(
            *this, std::make_shared<Server>(wanted, address_text(wanted.address_bytes()), false));
    }
    refresh();
    if (tried.empty() && !_in_service.empty())
        return apply_policy(x, key, _in_service)->shared_from_this();

    // A server that could not be reached may be back by now, so it is better than none.
    Candidates in_service;
    Candidates unreachable;
    for (const std::shared_ptr<Backend> &backend : _backends) {
        const Server &server = *backend->server;
        if (!server.is_unhealthy && std::count(tried.begin(), tried.end(), &server) == 0)
            (server.is_unreachable() ? unreachable : in_service).push_back(backend.get());
    }
    const Candidates &candidates = in_service.empty() ? unreachable : in_service;
    return candidates.empty() ? nullptr : apply_policy(x, key, candidates)->shared_from_this();
}

Backend *PoolLane::next_in_turn(const Candidates &candidates) {
    return candidates[_turn++ % candidates.size()];
}

Backend *PoolLane::apply_policy(Exchange &x, std::string_view key, const Candidates &candidates) {
    const auto highest = [&](auto weight) {
        // Starting in turn spreads requests over servers of equal weight.
        const size_t start = _turn++;
        Backend *best = candidates[start % candidates.size()];
        for (size_t step = 1; step < candidates.size(); ++step)
            if (Backend *other = candidates[(start + step) % candidates.size()];
                weight(*other) > weight(*best))
                best = other;
        return best;
    };
    switch (const Policy policy = shared->policy.load(std::memory_order_relaxed)) {
    case Policy::round_robin:
        return next_in_turn(candidates);
    case Policy::random:
        return candidates[_random() % candidates.size()];
    case Policy::least:
        return highest([](const Backend &backend) {
            return 1 / ((1.0 + backend.active) * (1.0 + backend.server->load));
        });
    case Policy::hash:
    case Policy::address: {
        const bool by_key = policy == Policy::hash && !key.empty();
        const uint64_t hash = hash_of(by_key ? key : x.client_address().address_bytes().text());
        return highest(
            [&](const Backend &backend) { return rendezvous_weight(hash, backend.server->hash); });
    }
    case Policy::sticky:
        break;
    }
    std::vector<std::weak_ptr<Backend>> &assigned = x.connection<Assignment>().backends;
    for (auto place = assigned.begin(); place != assigned.end(); ++place) {
        const std::shared_ptr<Backend> backend = place->lock();
        if (backend && &backend->pool != this)
            continue;
        if (std::count(candidates.begin(), candidates.end(), backend.get()) != 0)
            return backend.get();
        assigned.erase(place);
        break;
    }
    Backend *chosen = next_in_turn(candidates);
    assigned.push_back(chosen->weak_from_this());
    return chosen;
}

ServerLink *PoolLane::idle_link() const {
    for (const std::shared_ptr<Backend> &backend : _backends)
        if (ServerLink *link = backend->idle_link())
            return link;
    return nullptr;
}

void PoolLane::note_room() {
    if (waiting_count != 0)
        lane.scheduler.defer(*this);
}

void PoolLane::run_deferred() {
    for (const std::shared_ptr<Backend> &backend : std::vector(_backends))
        while (!backend->waiting.empty() && backend->waiting.front()->try_to_send())
            continue;
}

void PoolLane::close() {
    while (ServerLink *link = links.front())
        link->close();
}

} // namespace weir::proxy
