// Probes the servers of one pool, takes out those that fail, and brings them back.
#pragma once

#include <map>
#include <set>

#include "proxy/http/fetch.hh"

namespace weir::proxy {

class HealthChecker final : public Service {
  public:
    /// The proxies that share the probing of a pool, and the servers that each has found to be down.
    struct Monitors {
        /// So many of them probe each server.
        static constexpr size_t per_server = 2;

        std::string own_name;
        std::map<std::string, std::set<std::string>> findings;
    };

    explicit HealthChecker(PoolLane &pool);
    ~HealthChecker() override;

    /// Without other monitors it probes every server itself.
    void share_with(Monitors monitors) { _monitors = std::move(monitors); }
    /// The servers that it probes and has found to be down, separated by spaces.
    std::string findings() const;
    /// It is called after each round of probes, and when a finding changes.
    std::function<void()> on_findings;

  private:
    class Connect;
    struct Check;

    void begin_round();
    /// Whether the monitors of a server all find it down. Empty if this is one of them.
    std::optional<bool> others_verdict(const Server &server) const;
    void probe(Check &check, bool asks_for_path);
    void take_result(Check &check, bool is_good);
    void set_unhealthy(Server &server, bool is_unhealthy, std::string_view reason);

    PoolLane &_pool;
    Monitors _monitors;
    std::map<const Server *, std::unique_ptr<Check>> _checks;
    Timer _timer;
};

} // namespace weir::proxy
