#ifndef WEIR_INSPECTSTREAM_HH
#define WEIR_INSPECTSTREAM_HH
#include "fromproxy.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

InspectStream(TAP)

=s proxy

shows proxied bytes to a chain, which may block them

=d

Has TAP emit all that passes here, in both directions, as a TCP connection. Behind FrameHTTP the
bytes are HTTP/1.1, written exactly as the next hop gets them. The requests of an HTTP/1 connection
share a flow. Each HTTP/2 stream, and each request that runs beside another, has a flow of its own
with a made-up client port. As on a network, a rule's raw C<content> sees the size lines of a
chunked body, while C<http_client_body> and C<file_data> see the body without them.

A request waits here for its body, up to 1 MB or one second, so that a server hears nothing of an
ordinary request that is blocked. Of a longer one it gets only what came before the match.

Keyword arguments are:

=over 8

=item TAP

A FromProxy.

=back

=e

  FromClients(0.0.0.0:443) -> TerminateTLS(site.pem, site.key) -> FrameHTTP
    -> InspectStream(tap) -> ToServers(web);

=a

FromProxy, ToProxy, SnortRules
*/
class InspectStream : public StageElement {
  public:
    const char *class_name() const override { return "InspectStream"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    bool takes(Traffic traffic) const override {
        return traffic == Traffic::stream || traffic == Traffic::http;
    }
    Node make_node(weir::proxy::ProxyThread &thread) override;

    const FromProxy *tap() const { return _tap; }

  private:
    FromProxy *_tap = nullptr;
};

CLICK_ENDDECLS
#endif
