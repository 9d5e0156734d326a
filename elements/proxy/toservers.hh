#ifndef WEIR_TOSERVERS_HH
#define WEIR_TOSERVERS_HH
#include "serverpool.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

ToServers(POOL)

=s proxy

sends requests or connections to a pool of servers

=d

Sends each request, or each connection if no framer comes before it, to a server that POOL chooses.
An earlier stage may have named another pool or one server.

A request is sent again, to another server, if none of it was sent, or if its method is idempotent
and no byte of a reply has gone on. If no server answers, an HTTP client gets 502; if none is in
service, 503; and if one takes too long, 504. A reply that is cut short reaches the client as one
that is cut short.

Keyword arguments are:

=over 8

=item POOL

A ServerPool.

=back

=e

  FromClients(0.0.0.0:5432) -> ToServers(replicas);
  replicas :: ServerPool(192.0.2.1:5432 192.0.2.2:5432);

=a

ServerPool, FromClients
*/
class ToServers : public StageElement {
  public:
    const char *class_name() const override { return "ToServers"; }
    const char *port_count() const override { return PORTS_1_0; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    Node make_node(weir::proxy::ProxyThread &thread) override;

    const ServerPool &pool() const { return *_pool; }

  private:
    ServerPool *_pool = nullptr;
};

CLICK_ENDDECLS
#endif
