#ifndef WEIR_PROXYSUPERVISOR_HH
#define WEIR_PROXYSUPERVISOR_HH
#include "../base/reloader.hh"
#include "proxydriver.hh"
#include "proxyelement.hh"
CLICK_DECLS
class ProxySource;

namespace weir::host {

/// Takes the proxy of one graph through its life: it starts it, reloads it, and drains it at SIGTERM
/// or when a successor has taken its listeners. The graph's first source owns it.
class ProxySupervisor {
  public:
    /// Builds every pipeline. Throws `std::runtime_error`.
    ProxySupervisor(Element &owner, std::vector<ProxySource *> sources);
    ProxySupervisor(const ProxySupervisor &) = delete;
    ProxySupervisor &operator=(const ProxySupervisor &) = delete;
    ~ProxySupervisor() { reloader.stop(); }

    void run_timer(const Timer *timer);
    /// The sum over all threads.
    uint64_t count(proxy::Count count) const;
    uint64_t connections() const;

    ProxyDriver driver;
    Reloader reloader;

  private:
    enum class State : uint8_t { starting, serving, draining, ended };

    void build_pipelines();
    void start();
    void drain(const char *reason);

    Element &_owner;
    std::vector<ProxySource *> _sources;
    std::vector<ProxyElement *> _elements;
    Timer _timer;
    State _state = State::starting;
    Timestamp _since = Timestamp::now_steady();
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
