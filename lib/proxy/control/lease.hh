// Keys that stay in etcd for as long as this process is alive and can reach it.
#pragma once

#include <map>
#include <set>

#include "proxy/control/etcd.hh"
#include "proxy/http/fetch.hh"

namespace weir::proxy {

class Lease {
  public:
    /// `on_change` is told when all keys are first in etcd, and when that stops or is so again.
    Lease(PoolLane &etcd, Time time_to_live, std::function<void(bool)> on_change = {});

    void set(const std::string &key, const std::string &value);
    /// Removes the keys, and then calls `on_end`, whether that has worked or not.
    void release(std::function<void()> on_end);

  private:
    void step();
    void ask(const Call &call, std::function<void(etcd::Reply &)> on_reply);
    void note(bool is_held);

    PoolLane &_etcd;
    Time _time_to_live;
    std::function<void(bool)> _on_change;
    std::map<std::string, std::string> _values;
    std::set<std::string> _unsent;
    std::string _id;
    Time _renewal_due = 0;
    Timer _timer;
    std::unique_ptr<Fetch> _fetch;
    std::optional<bool> _is_held;
    bool _is_released = false;
};

} // namespace weir::proxy
