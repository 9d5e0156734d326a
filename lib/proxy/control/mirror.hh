// A copy of Weir's keys in etcd, which a watch keeps up to date.
#pragma once

#include <map>

#include "proxy/control/etcd.hh"
#include "proxy/http/fetch.hh"

namespace weir::proxy {

class Mirror {
  public:
    using Keys = std::map<std::string, std::string, std::less<>>;

    /// `on_change` is called when the keys have changed, and when etcd is lost or found.
    Mirror(PoolLane &etcd, std::function<void()> on_change);

    /// The keys with this prefix, without it. They stay as they were while etcd is away.
    Keys below(std::string_view prefix) const;
    bool is_connected() const { return _is_connected; }

  private:
    void read_all();
    void watch_from(int64_t revision);
    void take_changes(std::string &lines);
    void set_connected(bool is_connected);

    PoolLane &_etcd;
    std::function<void()> _on_change;
    Keys _keys;
    Timer _timer;
    std::unique_ptr<Fetch> _fetch;
    /// How much of the watch's text has been searched for the end of a line.
    size_t _searched = 0;
    bool _is_connected = false;
    bool _is_lost = false;
};

} // namespace weir::proxy
