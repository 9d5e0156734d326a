#ifndef WEIR_MEMBERSHIP_HH
#define WEIR_MEMBERSHIP_HH
#include <click/timer.hh>
#include "proxy/control/directory.hh"
#include "proxy/net/etcd_pool.hh"
#include "proxyelement.hh"
CLICK_DECLS

/*
=c

Membership(URL [, I<keywords>])

=s proxy

follows the pools and settings that etcd holds

=d

Watches an etcd through its JSON gateway. A ServerPool with FROM gets the servers under
C</weir/pools/POOL/>, where B<weir-join> keeps them for as long as they live. Proxies whose pools
have HEALTH share out the probing, so that two of them probe each server.

While etcd does not answer, the last view holds and each proxy probes all servers itself. When etcd
is back, no server is removed for ten seconds, so that agents can join again.

Keyword arguments are:

=over 8

=item URL

One or more members of the cluster, such as C<"http://192.0.2.9:2379">. If it is empty, the element
does nothing.

=item SET

A write handler, as C<element.handler>. Whenever the key C</weir/config/element.handler> gets a new
value, that is written to it. It may be repeated. Default is none.

=item CA

A PEM file of the authorities that may sign etcd's certificate. Default is those of the system.

=item CERT

A PEM file with a certificate to show to etcd. Default is none.

=item KEY

The PEM file with its key. Default is CERT.

=back

=e

  etcd :: Membership("http://192.0.2.9:2379", SET web.policy);
  web :: ServerPool(FROM etcd, HEALTH /up);

=a

ServerPool, RouteBucket, RunModule
*/
class Membership : public ProxyElement {
  public:
    const char *class_name() const override { return "Membership"; }
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT - 20; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void run_timer(Timer *) override;
    std::function<void()> reload() override;
    void add_services(weir::proxy::ProxyThread &thread) override;
    bool is_ready() const override { return is_unused() || _has_view; }

    bool is_unused() const { return !_cluster; }
    const std::shared_ptr<weir::proxy::SharedPool> &cluster() const { return _cluster; }
    const std::shared_ptr<weir::proxy::SharedSettings> &settings() const { return _settings; }
    /// `thread` must be the proxy's first.
    weir::proxy::Directory &directory(weir::proxy::ProxyThread &thread);

  private:
    struct Binding {
        std::string key;
        Element *element;
        String handler;
        std::optional<std::string> value{};
    };

    weir::proxy::EtcdAccess _access;
    std::shared_ptr<weir::proxy::SharedPool> _cluster;
    std::shared_ptr<weir::proxy::SharedSettings> _settings =
        std::make_shared<weir::proxy::SharedSettings>();
    weir::proxy::Directory *_directory = nullptr;
    std::vector<Binding> _bindings;
    unsigned _generation = 0;
    std::atomic<bool> _has_view = false;
    Timer _timer{this};
};

CLICK_ENDDECLS
#endif
