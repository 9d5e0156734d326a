#ifndef WEIR_PROXYSOURCE_HH
#define WEIR_PROXYSOURCE_HH
#include "../base/metricssource.hh"
#include "../base/proxyport.hh"
#include "proxysupervisor.hh"
CLICK_DECLS

/// The base of the elements that bring a proxy its connections. Those of one graph share their threads
/// and their counters.
class ProxySource : public ProxyElement, public MetricsSource {
  public:
    const char *port_count() const override { return PORTS_0_1; }
    void *cast(const char *name) override;
    /// Its stages have been initialised before it, and are cleaned up after it.
    int configure_phase() const override { return ProxyPort::phase; }
    int initialize(ErrorHandler *errh) override;
    Element *hotswap_element() const override;
    void take_state(Element *old, ErrorHandler *) override;
    void cleanup(CleanupStage) override;
    void add_handlers() override;
    void selected(int descriptor, int) override { _supervisor->driver.selected(descriptor); }
    void run_timer(Timer *timer) override { _supervisor->run_timer(timer); }

    void add_metrics(weir::output::Page &page, weir::output::Metrics &) const override;

    static std::vector<ProxySource *> all_in(const Element &any);
    unsigned threads() const { return _threads; }
    /// 0 if it was not given.
    uint64_t memory() const { return _memory; }

    /// The rest is for the supervisor. This sets `relays` if each client takes two descriptors.
    virtual weir::proxy::Frontend &add_frontend(weir::proxy::ProxyThread &thread, bool &relays) = 0;
    virtual void listen_on_all() const {}
    /// Says that it is ready, to the operator and to a predecessor.
    void announce();
    virtual bool is_replaced() { return false; }
    virtual void stop_listening() = 0;

  protected:
    /// Reads the keywords that all sources have, and completes the arguments.
    int complete(Args &args, ErrorHandler *errh);
    weir::proxy::Frontend &make_frontend(weir::proxy::ProxyThread &thread) const {
        return thread.add_frontend(_limits, (size_t{_connections} + _threads - 1) / _threads);
    }
    /// Where it listens.
    virtual std::string address() const = 0;
    virtual void relieve_predecessor() {}

    weir::proxy::ClientLimits _limits;

  private:
    weir::host::ProxySupervisor &supervisor() const;
    std::string counters() const;
    void request_reload(const std::string &) { supervisor().reloader.request(); }

    unsigned _threads = 1;
    uint32_t _connections = 0;
    uint64_t _memory = 0;
    /// Only the graph's first source has one.
    std::unique_ptr<weir::host::ProxySupervisor> _supervisor;
};

CLICK_ENDDECLS
#endif
