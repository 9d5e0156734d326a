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

A filter under a dispatcher's C<data> event. It recognises TLS by its content, on any port and also
after STARTTLS, CONNECT, SOCKS or a PROXY protocol header, and sets the flow's C<app_proto> to C<tls>.
It stops looking at a flow that is encrypted or is not TLS. Each of its events is raised at most once for a flow:

=over 8

=item client_hello, server_hello

That message is whole.

=item handshake

The readable part of a handshake is over: just before C<encrypted>, or else when the flow ends.

=item encrypted

Both ends have begun to encrypt. Neither can bring this about alone.

=back

Its fields are C<sni>, C<client_version>, C<ja3> and C<ja4> from the client; C<version>, C<cipher>,
C<alpn> and C<ja3s> from the server; and C<encrypted>.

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
    const char *class_name() const override { return "ParseTLS"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::EventSet also_needs() const override;
    std::vector<std::string> branches() const override;
    std::vector<std::string> fields() const override;
    uint32_t logged_branch() const override;
};

CLICK_ENDDECLS
#endif
