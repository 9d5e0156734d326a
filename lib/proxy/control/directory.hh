// Applies what etcd holds to a proxy: the members of its pools, their health, and its settings.
#pragma once

#include "proxy/control/health.hh"
#include "proxy/control/lease.hh"
#include "proxy/control/mirror.hh"

namespace weir::proxy {

/// The keys below /weir/config/. There is no value until etcd has first answered.
using SharedSettings = Latest<Mirror::Keys>;

class Directory final : public Service {
  public:
    Directory(PoolLane &etcd, std::shared_ptr<SharedSettings> settings);

    /// Gives the pool the members that etcd lists under this name.
    void follow(const std::string &name, std::shared_ptr<SharedPool> pool, HealthChecker &checker);
    /// Hands this proxy's share of the probing to the others.
    void drain() override;

  private:
    struct FollowedPool {
        std::string name;
        std::shared_ptr<SharedPool> pool;
        HealthChecker &checker;
    };

    void apply();
    void apply_members(const FollowedPool &followed);
    void apply_monitors(const FollowedPool &followed);

    Lane &_lane;
    std::string _label;
    std::shared_ptr<SharedSettings> _settings;
    std::vector<FollowedPool> _pools;
    /// This proxy's name among the monitors.
    std::string _own_name;
    Timer _timer;
    Mirror _mirror;
    Lease _lease;
    Time _applied_at = 0;
    /// Until then no member is removed.
    Time _grace_ends = 0;
    bool _is_lost = false;
};

} // namespace weir::proxy
