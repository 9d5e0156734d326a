#ifndef WEIR_SERVEMETRICS_HH
#define WEIR_SERVEMETRICS_HH
#include <click/timer.hh>
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "output/metrics/metrics.hh"
#include "output/metrics/page_server.hh"
CLICK_DECLS

/*
=c

ServeMetrics([EVENT, LISTEN])

=s flow

serves the counters of a chain or a proxy to Prometheus

=d

Serves C</metrics> over HTTP, in Prometheus's text format. The page has the counters of EVENT's
chain, summed over its threads, with the drops of the graph's packet sources and the losses of its
logs and exporters. If the graph has a FromClients or a FromProgram, the page has the counters of the
proxy too.

The page is made once a second, and served by a thread of its own, so no client can stall packets.
There is no authentication.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<end> event. Flows outside its SCOPE are left out of C<weir_flows_ended_total>. A proxy
without a chain gives none, and writes LISTEN with its keyword.

=item LISTEN

C<host:port>, C<[v6]:port>, or a port on 127.0.0.1; port 0 is any free one. C<none> leaves only the
handler. Default is 127.0.0.1:9347.

=back

=h text read-only

The page, as it is at this moment.

=h port read-only

The port that it listens on, or 0.

=e

  ServeMetrics(all.end, 0.0.0.0:9347);

=a

ExportIPFIX, FlowClassifier, FromClients
*/
class ServeMetrics : public EventElement {
  public:
    const char *class_name() const override { return "ServeMetrics"; }
    void *cast(const char *name) override;
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;
    void run_timer(Timer *timer) override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &ServeMetrics::_endings);
    }

  private:
    void listen();
    void accept_if_in_charge();
    std::string text() const;
    std::string port() const { return std::to_string(_server ? _server->port() : 0); }

    bool _has_chain = true;
    std::optional<weir::SocketAddress> _endpoint;
    std::shared_ptr<weir::output::PageServer> _server;
    Timer _timer{this};
    weir::host::PerEngine<weir::output::Endings> _endings;
};

CLICK_ENDDECLS
#endif
