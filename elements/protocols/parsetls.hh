#ifndef WEIR_PARSETLS_HH
#define WEIR_PARSETLS_HH
#include "parserelement.hh"
CLICK_DECLS

/*
=c

ParseTLS(EVENT [, I<keywords> MEMORY])

=s flow

raises events for TLS handshakes

=d

A filter for TLS, which it recognises by its content, on any port and also after STARTTLS, CONNECT,
SOCKS or a PROXY protocol header. It sets the flow's C<app_proto> to C<tls>, and stops reading once both
ends encrypt. EVENT is a dispatcher's C<data> event, a nested stream such as C<http.tunnel>, or an
EventFilter under either.

Its events are C<client_hello>, C<server_hello>, C<server_certificate>, C<client_certificate>,
C<handshake>, C<encrypted>, C<client_state> and C<server_state>. docs/fields.md describes each event and each field.

Keyword arguments are:

=over 8

=item MEMORY

Size. The cap on what the parser keeps: half for unfinished messages, and half for what is
remembered of flows. What has waited longest is dropped first. Default is 40% of the chain's
memory cap.

=back

=h count read-only

The number of hellos and certificates so far.

=h flows read-only

The number of flows that were recognised as TLS.

=h malformed read-only

The number of C<bad_message> errors.

=h resumed read-only

How often the parser found its place again, after a gap or a fault.

=h evictions read-only

How often something that was kept for a flow was dropped at the MEMORY cap.

=h oversized read-only

The number of hellos and certificate chains that were passed over for being longer than 1MB.

=e

  tls :: ParseTLS(all.data);
  ProtocolLog(tls, eve.json);
  IgnoreFlow(tls.encrypted);

=a

ParseHTTP, ParseDNS, ProtocolLog, IgnoreFlow
*/
class ParseTLS : public ParserElement {
  public:
    ParseTLS() : ParserElement("tls") {}

    const char *class_name() const override { return "ParseTLS"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
};

CLICK_ENDDECLS
#endif
