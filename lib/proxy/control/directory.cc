#include "proxy/control/directory.hh"

#include <fmt/format.h>

#include "base/text_file.hh"
#include "engine/core/summary.hh"

namespace weir::proxy {

/// Many changes at once, such as the load reports of a large pool, are applied together.
constexpr Time min_apply_interval = 100 * millisecond;
/// When etcd comes back, agents get this long to put back the keys that it may have lost.
constexpr Time rejoin_grace = 10 * second;
constexpr Time monitor_lease_time = 6 * second;

Directory::Directory(PoolLane &etcd, std::shared_ptr<SharedSettings> settings)
    : _lane(etcd.lane), _label(etcd.name()), _settings(std::move(settings)),
      _own_name(fmt::format("{:08x}{:08x}", std::random_device()(), std::random_device()())),
      _timer(etcd.lane.scheduler, [this] { apply(); }),
      _mirror(etcd, [this] { _timer.set(_applied_at + min_apply_interval); }),
      _lease(etcd, monitor_lease_time) {}

void Directory::follow(const std::string &name, std::shared_ptr<SharedPool> pool,
                       HealthChecker &checker) {
    if (!pool->settings.health_path.empty())
        checker.on_findings =
            [this, &checker, key = fmt::format("{}{}/{}", etcd::monitors_prefix, name, _own_name)] {
                _lease.set(key, checker.findings());
            };
    _pools.push_back({name, std::move(pool), checker});
}

void Directory::drain() {
    _lease.release([] {});
}

void Directory::apply() {
    _applied_at = _lane.now();
    const bool was_lost = std::exchange(_is_lost, !_mirror.is_connected());
    for (const FollowedPool &followed : _pools)
        apply_monitors(followed);
    if (_is_lost)
        return;
    if (was_lost)
        _grace_ends = _lane.now() + rejoin_grace;
    if (_lane.now() < _grace_ends)
        _timer.set(_grace_ends);
    for (const FollowedPool &followed : _pools)
        apply_members(followed);
    Mirror::Keys settings = _mirror.below(etcd::config_prefix);
    if (const auto old = _settings->get(); !old || *old != settings)
        _settings->set(std::move(settings));
}

void Directory::apply_members(const FollowedPool &followed) try {
    Servers members;
    const std::string prefix = fmt::format("{}{}/", etcd::pools_prefix, followed.name);
    for (const auto &[address, value] : _mirror.below(prefix)) {
        try {
            members.push_back(parse_server(address, Names::refuse).front());
            members.back()->load = etcd::load_in(value);
        } catch (const std::invalid_argument &error) {
            _lane.report(
                fmt::format("{}: {:?} is left out: {}", _label, prefix + address, error.what()));
        }
    }
    const std::shared_ptr<const Servers> old = followed.pool->servers();
    std::set<std::string_view> names;
    for (const std::shared_ptr<Server> &server : members)
        names.insert(server->name);
    for (const std::shared_ptr<Server> &server : *old)
        if (_lane.now() < _grace_ends && names.count(server->name) == 0)
            members.push_back(server);
    followed.pool->set_servers(members);
    if (followed.pool->servers() != old || _settings->get() == nullptr)
        _lane.report(fmt::format("{}: {} has {}", followed.pool->settings.name, prefix,
                                 counted(followed.pool->servers()->size(), "server")));
} catch (const std::runtime_error &error) {
    _lane.report(
        fmt::format("{}: {}; the last view holds", followed.pool->settings.name, error.what()));
}

void Directory::apply_monitors(const FollowedPool &followed) {
    HealthChecker::Monitors monitors{_own_name, {}};
    if (!_is_lost && followed.checker.on_findings)
        for (const auto &[name, down] :
             _mirror.below(fmt::format("{}{}/", etcd::monitors_prefix, followed.name))) {
            const std::vector<std::string> servers = words_in(down);
            monitors.findings[name] = {servers.begin(), servers.end()};
        }
    followed.checker.share_with(std::move(monitors));
}

} // namespace weir::proxy
