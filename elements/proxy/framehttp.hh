#ifndef WEIR_FRAMEHTTP_HH
#define WEIR_FRAMEHTTP_HH
#include "proxy/http/protocol.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

FrameHTTP([I<keywords>])

=s proxy

turns a connection into HTTP requests

=d

Speaks HTTP/1.0, HTTP/1.1 and HTTP/2 with clients, and passes each request on. Servers get HTTP/1.1,
written anew and without hop-by-hop fields. HTTP/2 is chosen by ALPN or by its preface. After a 101,
as for a WebSocket, the exchange relays bytes.

A request that two parsers might read differently gets 400, and ends its connection. Pipelined
requests with safe methods run side by side, and the replies are put back in order.

It removes C<Forwarded>, C<X-Forwarded-*>, C<X-Real-IP> and similar fields, so that a client cannot
pose as another, and adds its own C<X-Forwarded-For> and C<X-Forwarded-Proto>.

Keyword arguments are:

=over 8

=item TRUST

Addresses and prefixes of proxies in front of this one. Their forwarded fields are kept and added
to. Default is none.

=item FORWARDED

Boolean. Whether to add the two fields. Default is true.

=item HTTP2

Boolean. Whether to speak HTTP/2. Default is true.

=item MAX_HEAD

A larger head gets 431. It can be 1 KB to 1 MB. Default is 64KB.

=item MAX_FIELDS

A head with more fields gets 431. Default is 100.

=item MAX_PIPELINED

A connection of HTTP/1 is not read while it has this many requests open. Default is 16.

=item MAX_STREAMS

Further streams of one HTTP/2 connection are refused. Default is 100.

=back

=e

  FromClients(0.0.0.0:80) -> FrameHTTP(TRUST 10.0.0.0/8) -> ToServers(web);

=a

FromClients, RouteHTTP, RewriteHTTP, CacheHTTP, ToServers
*/
class FrameHTTP : public StageElement {
  public:
    const char *class_name() const override { return "FrameHTTP"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::stream; }
    Traffic gives(Traffic) const override { return Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

    bool speaks_http2() const { return _settings.speaks_http2; }

  private:
    weir::proxy::HttpSettings _settings;
};

CLICK_ENDDECLS
#endif
