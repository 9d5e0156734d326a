// All that one thread of a proxy owns.
#pragma once

#include <map>

#include "proxy/net/dialer.hh"
#include "proxy/net/frontend.hh"
#include "proxy/pool/pool_lane.hh"

namespace weir::proxy {

class ProxyThread {
  public:
    /// `thread` is its number in the host. Throws `std::system_error`.
    ProxyThread(int thread, Lane::Print print);
    ProxyThread(const ProxyThread &) = delete;
    ProxyThread &operator=(const ProxyThread &) = delete;
    /// Cuts whatever is still open.
    ~ProxyThread();

    /// This thread's view of a pool. Without `network`, it reaches its servers by TCP.
    PoolLane &pool(const std::shared_ptr<SharedPool> &shared, Network *network = nullptr);
    Frontend &add_frontend(const ClientLimits &limits, size_t max_connections);
    /// It lives as long as the thread.
    template <typename Kind, typename... Arguments>
    Kind &add_service(Arguments &&...arguments) {
        auto service = std::make_unique<Kind>(std::forward<Arguments>(arguments)...);
        return static_cast<Kind &>(*_services.emplace_back(std::move(service)));
    }

    /// Runs rounds until none finds anything, or for about `slice`. With `may_block` it also waits
    /// for events in that time, which spares the host a call for each wake-up.
    void run(Time slice, bool may_block);

    /// Any thread may call these.
    void start();
    void drain();
    size_t connections() const;
    bool is_drained() const { return _is_draining && connections() == 0; }
    void post(std::function<void()> job) { loop.mailbox()->post(std::move(job)); }

    Loop loop;
    Lane lane;

  private:
    bool is_under_load(size_t events);
    void check_memory();
    void tick();
    template <typename Hook>
    void for_each_stage(Hook hook);

    Dialer _dialer{loop};
    std::map<const SharedPool *, PoolLane> _pools;
    std::deque<Frontend> _frontends;
    std::vector<std::unique_ptr<Service>> _services;
    Timer _tick_timer;
    Time _memory_checked_at = 0;
    Time _counted_since = 0;
    size_t _event_count = 0;
    bool _is_busy = false;
    std::atomic<bool> _is_draining = false;
};

} // namespace weir::proxy
