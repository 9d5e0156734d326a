#ifndef WEIR_PROXYDRIVER_HH
#define WEIR_PROXYDRIVER_HH
#include <click/timer.hh>
#include <deque>
#include "proxy/net/proxy_thread.hh"
CLICK_DECLS

namespace weir::host {

/// Runs a proxy's event loops on the host's threads. Each loop shows the host one descriptor and one
/// timer. It has no task, since FastClick looks at its timers only rarely while a task is busy.
class ProxyDriver {
  public:
    /// A drain ends after this long, and cuts the connections that are still open.
    static constexpr Time max_drain_time = 30 * second;

    /// `owner` must pass its `selected` and `run_timer` on. Throws `std::system_error`.
    ProxyDriver(Element &owner, unsigned threads);
    ProxyDriver(const ProxyDriver &) = delete;
    ProxyDriver &operator=(const ProxyDriver &) = delete;
    ~ProxyDriver();

    unsigned threads() const { return _threads; }
    proxy::ProxyThread &thread(unsigned number) const { return *_runners[number].proxy; }
    /// Takes the loops of the graph that this one replaces, and runs them until they have drained.
    void adopt(ProxyDriver &old);
    /// Any thread may call it.
    bool is_drained() const;

    void selected(int descriptor);
    void run_timer(const Timer *timer);

  private:
    struct Runner {
        Runner(Element &owner, std::unique_ptr<proxy::ProxyThread> proxy);

        std::unique_ptr<proxy::ProxyThread> proxy;
        const int thread;
        const int descriptor;
        Timer timer;
        Time due = never;
        /// An adopted loop is destroyed when it has drained, or at this time.
        Time ends_at = never;
        std::atomic<bool> has_ended = false;
    };

    Runner &add(std::unique_ptr<proxy::ProxyThread> proxy);
    void run(Runner &runner);
    void unwatch(const Runner &runner);

    Element &_owner;
    unsigned _threads;
    /// No source of packets shares the threads, so they may wait in epoll.
    bool _may_block;
    std::deque<Runner> _runners;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
