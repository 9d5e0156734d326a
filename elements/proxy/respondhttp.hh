#ifndef WEIR_RESPONDHTTP_HH
#define WEIR_RESPONDHTTP_HH
#include "proxy/stages/rewrite.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

RespondHTTP([STATUS, TEXT, I<keywords>])

=s proxy

answers every request itself

=d

Answers each request with the same reply, or with a redirection.

Keyword arguments are:

=over 8

=item STATUS

200 to 599. Default is 200, or 308 with REDIRECT.

=item TEXT

The body. Default is none.

=item SET

C<Name: value>, a field of the reply. It may be repeated. Default is a C<Content-Type> of plain
text.

=item REDIRECT

C<https>, for the same URL with that scheme and its usual port, or the start of a URL, to which the
request's path and query are added. Default is none.

=back

=e

  FromClients(0.0.0.0:80) -> FrameHTTP -> RespondHTTP(REDIRECT https);
  FromClients(0.0.0.0:8080) -> FrameHTTP -> RespondHTTP(503, "Back soon.\n");

=a

FrameHTTP, RouteHTTP
*/
class RespondHTTP : public StageElement {
  public:
    const char *class_name() const override { return "RespondHTTP"; }
    const char *port_count() const override { return PORTS_1_0; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    weir::proxy::FixedReply _reply;
};

CLICK_ENDDECLS
#endif
