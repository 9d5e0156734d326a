// One thread's view of a pool: which server gets a request, and the connections to each.
#pragma once

#include <random>

#include "proxy/core/client.hh"
#include "proxy/pool/shared_pool.hh"

namespace weir::proxy {

class Forward;
class PoolLane;

/// One thread's connections to one server.
class Backend final : public std::enable_shared_from_this<Backend> {
  public:
    Backend(PoolLane &pool, std::shared_ptr<Server> server)
        : pool(pool), server(std::move(server)) {}

    /// A connection that can take the request now, or null if it must wait. Throws
    /// `std::system_error` if this machine cannot open one.
    ServerLink *link_for(Exchange &x, const Protocol::Traits &traits);
    bool is_at_limit() const;
    /// The best one to close for the sake of another, or null.
    ServerLink *idle_link() const {
        return idle_links.empty() ? idle_private_links.front() : idle_links.front();
    }
    void note_connect(bool has_succeeded, const std::string &failure);

    PoolLane &pool;
    const std::shared_ptr<Server> server;
    /// The connection that was used last is at the back of each of these.
    List<ServerLink> idle_links;
    List<ServerLink> idle_private_links;
    List<ServerLink> links_with_room;
    List<Forward> waiting;
    unsigned link_count = 0;
    /// The requests that it has been given and has not answered.
    unsigned active = 0;
    /// The server closed a connection after its first reply, so pipelining would be wasted.
    bool closes_at_once = false;
    bool is_removed = false;

  private:
    ServerLink *reusable_link(const Exchange &x, const Protocol::Traits &traits);
};

class PoolLane final : public Pool, private Deferred {
  public:
    PoolLane(Lane &lane, Network &network, std::shared_ptr<SharedPool> shared);

    const std::string &name() const override { return settings.name; }
    std::vector<std::string> servers() override;

    /// The server for a request, other than those that it has tried. Null if there is none.
    std::shared_ptr<Backend> choose(Exchange &x, std::string_view key,
                                    const std::vector<const Server *> &tried);
    /// The member of this name, whatever its health. Null if there is none.
    std::shared_ptr<Backend> find(std::string_view name);
    /// Returns whether the members or their health have changed since the last call.
    bool take_change();

    /// One that has been idle for long, or null.
    ServerLink *idle_link() const;
    /// A connection has closed or has room, so a request that waits may get it.
    void note_room();
    /// Closes every connection.
    void close();

    Lane &lane;
    Network &network;
    const std::shared_ptr<SharedPool> shared;
    const PoolSettings &settings = shared->settings;
    /// Each request adds a fifth of a token, and each repeat of one takes a whole one.
    Allowance retry_budget{1024, 10};
    List<ServerLink> links;
    unsigned waiting_count = 0;

  private:
    struct Assignment;
    using Candidates = std::vector<Backend *>;

    void refresh();
    void run_deferred() override;
    Backend *apply_policy(Exchange &x, std::string_view key, const Candidates &candidates);
    Backend *next_in_turn(const Candidates &candidates);

    std::vector<std::shared_ptr<Backend>> _backends;
    Candidates _in_service;
    unsigned _changes_seen = 0;
    bool _has_changed = false;
    size_t _turn;
    std::minstd_rand _random{std::random_device()()};
};

} // namespace weir::proxy
