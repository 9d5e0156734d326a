#ifndef WEIR_PARSEDNS_HH
#define WEIR_PARSEDNS_HH
#include "parserelement.hh"
CLICK_DECLS

/*
=c

ParseDNS(EVENT [, I<keywords> MEMORY, HOOK])

=s flow

raises events for DNS messages

=d

A filter for DNS, which it recognises by its content, on any port. It sets the flow's C<app_proto> to
C<dns>. Under a dispatcher's C<data> event it reads both TCP and UDP. Under C<packet> it reads UDP only,
needs no TCPReassembler, and can have a DropPacket below it. EVENT may also be a nested stream, or an
EventFilter under any of these.

Its events are C<query> and C<response>. docs/fields.md describes each event and each field.

Keyword arguments are:

=over 8

=item MEMORY

Size. The cap on what the parser keeps: half for unfinished messages, and half for what is
remembered of flows. What has waited longest is dropped first. Default is 40% of the chain's
memory cap.

=item HOOK

C<sender> or C<receiver>: when to see a C<packet> event.

=back

=h count read-only

The number of queries and responses so far.

=h flows read-only

The number of flows that were recognised as DNS.

=h malformed read-only

The number of C<bad_message> errors.

=h resumed read-only

How often the parser found its place again, after a gap or a fault.

=h evictions read-only

How often something that was kept for a flow was dropped at the MEMORY cap.

=h pointer_limited read-only

The number of messages that were cut at a name with more than 64 compression pointers.

=e

  dns :: ParseDNS(all.data);
  ProtocolLog(dns.query, eve.json);

=a

ParseHTTP, ParseTLS, ProtocolLog
*/
class ParseDNS : public ParserElement {
  public:
    ParseDNS() : ParserElement("dns") {}

    const char *class_name() const override { return "ParseDNS"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
};

CLICK_ENDDECLS
#endif
