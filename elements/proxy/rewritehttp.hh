#ifndef WEIR_REWRITEHTTP_HH
#define WEIR_REWRITEHTTP_HH
#include "proxy/stages/rewrite.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

RewriteHTTP(I<keywords>)

=s proxy

changes the fields, the host or the path of requests and replies

=d

Fields are first removed, then set, then added. The keywords for them may be repeated. Put a value
in quotes if it has a comma. Lengths and hop-by-hop fields are the proxy's own, and cannot be
changed.

The version of HTTP needs no rewriting here: FrameHTTP sends every request on as HTTP/1.1, and
answers each client in a form that its version understands.

Keyword arguments are:

=over 8

=item SET

C<Name: value>, which replaces any such fields of a request.

=item ADD

C<Name: value>, which is added to a request.

=item REMOVE

The name of fields to remove from a request.

=item REPLY_SET

The same as SET, for a reply.

=item REPLY_ADD

The same as ADD, for a reply.

=item REPLY_REMOVE

The same as REMOVE, for a reply.

=item HOST

The C<Host> that servers get. Default is the client's.

=item PREFIX

Two paths, separated by a space. If a request's path begins with the first, that part becomes the
second.

=back

=e

  ... -> RewriteHTTP(PREFIX /api/ /, HOST api.internal, REPLY_REMOVE Server,
                     REPLY_SET "Strict-Transport-Security: max-age=31536000")
    -> ToServers(api);

=a

FrameHTTP, RouteHTTP, RespondHTTP
*/
class RewriteHTTP : public StageElement {
  public:
    const char *class_name() const override { return "RewriteHTTP"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    weir::proxy::Rewrite _rewrite;
};

CLICK_ENDDECLS
#endif
