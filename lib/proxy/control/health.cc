#include "proxy/control/health.hh"

#include <fmt/format.h>

#include <system_error>

#include "proxy/pool/proxy_header.hh"

namespace weir::proxy {

/// A probe that only connects.
class HealthChecker::Connect final : private Receiver {
  public:
    Connect(PoolLane &pool, const Server &server, std::function<void(bool)> on_end)
        : _on_end(std::move(on_end)), _timer(pool.lane.scheduler, [this] { _channel->reset(); }) {
        Dial dial{server};
        if (server.uses_tls)
            dial.tls = *pool.shared->tls.get();
        const ClientLimits limits;
        Client own(pool.lane, limits);
        own.is_internal = true;
        if (pool.settings.proxy_protocol != 0)
            dial.preamble = proxy_header(own, pool.settings.proxy_protocol);
        _channel = pool.network.connect(dial);
        _channel->receiver = this;
        _timer.set_after(pool.settings.connect_timeout);
    }

  private:
    void on_connected() override {
        _is_good = true;
        _channel->close(false);
    }
    void on_input() override {}
    void on_input_end() override {}
    void on_closed() override {
        _timer.cancel();
        _on_end(_is_good);
    }

    std::function<void(bool)> _on_end;
    std::unique_ptr<Channel> _channel;
    Timer _timer;
    bool _is_good = false;
};

struct HealthChecker::Check {
    std::shared_ptr<Server> server;
    std::unique_ptr<Fetch> fetch{};
    std::unique_ptr<Connect> connect{};
    unsigned status = 0;
    unsigned successes = 0;
    unsigned failures = 0;
    bool is_probing = false;
    /// This proxy asks it for the health path.
    bool is_own = false;
};

HealthChecker::HealthChecker(PoolLane &pool)
    : _pool(pool), _timer(pool.lane.scheduler, [this] { begin_round(); }) {
    _timer.set_after(0);
}

HealthChecker::~HealthChecker() = default;

void HealthChecker::begin_round() {
    _timer.set_after(_pool.settings.health_interval);
    auto old = std::exchange(_checks, {});
    const std::shared_ptr<const Servers> servers = _pool.shared->servers();
    for (const std::shared_ptr<Server> &server : *servers) {
        auto known = old.extract(server.get());
        Check &check = *(_checks[server.get()] = known ? std::move(known.mapped())
                                                       : std::make_unique<Check>(Check{server}));
        const std::optional<bool> verdict = others_verdict(*server);
        check.is_own = !_pool.settings.health_path.empty() && !verdict;
        if (verdict)
            set_unhealthy(*server, *verdict, "other proxies say so");
        if (!check.is_probing && (check.is_own || server->is_unreachable()))
            probe(check, check.is_own);
    }
    if (on_findings)
        on_findings();
}

std::optional<bool> HealthChecker::others_verdict(const Server &server) const {
    if (_monitors.findings.count(_monitors.own_name) == 0)
        return std::nullopt;
    std::vector<std::pair<uint64_t, const std::string *>> ranks;
    ranks.reserve(_monitors.findings.size());
    for (const auto &[name, down] : _monitors.findings)
        ranks.emplace_back(rendezvous_weight(server.hash, hash_of(name)), &name);
    std::sort(ranks.rbegin(), ranks.rend());
    ranks.resize(std::min(ranks.size(), Monitors::per_server));
    bool is_down = true;
    for (const auto &[weight, name] : ranks) {
        if (*name == _monitors.own_name)
            return std::nullopt;
        is_down &= _monitors.findings.at(*name).count(server.name) != 0;
    }
    return is_down;
}

void HealthChecker::probe(Check &check, bool asks_for_path) try {
    const PoolSettings &settings = _pool.settings;
    if (asks_for_path) {
        Call call{settings.health_path,
                  "GET",
                  settings.health_host,
                  {{"User-Agent", "Weir health check"}}};
        call.timeout = std::max(settings.health_interval, settings.connect_timeout);
        check.fetch = std::make_unique<Fetch>(_pool, call, [this, &check](Answer &answer) {
            check.fetch.reset();
            check.status = answer.status;
            take_result(check, answer.status >= 200 && answer.status < 400);
        });
        check.fetch->probe(check.server);
    } else {
        check.connect = std::make_unique<Connect>(
            _pool, *check.server, [this, &check](bool is_good) { take_result(check, is_good); });
    }
    check.is_probing = true;
} catch (const std::system_error &error) {
    _pool.lane.report(fmt::format("{}: cannot probe: {}", _pool.name(), error.what()));
}

void HealthChecker::take_result(Check &check, bool is_good) {
    Server &server = *check.server;
    check.is_probing = false;
    check.successes = is_good ? check.successes + 1 : 0;
    check.failures = is_good ? 0 : check.failures + 1;
    const bool rises = check.successes >= Server::successes_to_rise;
    if (rises && server.is_unreachable()) {
        server.failed_connects = check.successes = 0;
        _pool.shared->note_change();
        _pool.lane.report(fmt::format("{}: {} takes connections again", _pool.name(), server.name));
    }
    const bool falls = check.failures >= Server::failures_to_fall || server.is_unreachable();
    if (!check.is_own || !(rises || (falls && !is_good)) || server.is_unhealthy == !rises)
        return;
    set_unhealthy(server, !rises,
                  check.status == 0
                      ? "it does not answer"
                      : fmt::format("{} gives {}", _pool.settings.health_path, check.status));
    if (on_findings)
        on_findings();
}

void HealthChecker::set_unhealthy(Server &server, bool is_unhealthy, std::string_view reason) {
    if (server.is_unhealthy.exchange(is_unhealthy) == is_unhealthy)
        return;
    _pool.shared->note_change();
    _pool.lane.report(fmt::format("{}: {} is {} ({})", _pool.name(), server.name,
                                  is_unhealthy ? "out of service" : "back in service", reason));
}

std::string HealthChecker::findings() const {
    std::set<std::string_view> names;
    for (const auto &[server, check] : _checks)
        if (check->is_own && server->is_unhealthy)
            names.insert(server->name);
    return fmt::to_string(fmt::join(names, " "));
}

} // namespace weir::proxy
