#ifndef WEIR_PARSEPROTOCOL_HH
#define WEIR_PARSEPROTOCOL_HH
#include "parserelement.hh"
CLICK_DECLS

/*
=c

ParseProtocol(EVENT [, PROTOCOL, I<keywords> MEMORY, HOOK])

=s flow

raises the events of any application protocol

=d

A filter for one protocol of the registry, or for all of them. The protocol may be built in, or come
from a package that the graph requires. docs/fields.md describes the events and fields of the
built-in ones. It recognises a protocol by its content, and sets the flow's C<app_proto>.

EVENT is a dispatcher's C<data> event, a nested stream such as C<http.tunnel>, or an EventFilter under
either. For a protocol over UDP, it may also be C<packet> or C<datagram>.

PROTOCOL is the protocol's name, and by default this element's own name. With C<any>, the filter reads
every protocol. It then has one event for each, such as C<app.dns>, which is raised whenever that
protocol has a record to log, and it has no fields.

Keyword arguments are:

=over 8

=item MEMORY

Size. The cap on what each protocol's parser keeps: half for unfinished messages, and half for what is
remembered of flows. What has waited longest is dropped first. Default is 40% of the chain's
memory cap.

=item HOOK

C<sender> or C<receiver>: when to see a C<packet> event.

=back

=h count read-only

The number of messages so far.

=h flows read-only

The number of flows in which a protocol was recognised.

=h malformed read-only

The number of C<bad_message> errors.

=h resumed read-only

How often a parser found its place again, after a gap or a fault.

=h evictions read-only

How often something that was kept for a flow was dropped at the MEMORY cap.

=h limited read-only

The number of C<message_limit> errors.

=h reference read-only

The events and fields of its protocols, as tables in Markdown.

=e

  app :: ParseProtocol(all.data, any);
  ProtocolLog(app, eve.json);

=a

ParseHTTP, ParseTLS, ParseDNS, ProtocolLog
*/
class ParseProtocol : public ParserElement {
  public:
    const char *class_name() const override { return "ParseProtocol"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;

  private:
    std::string limited() const;
    std::string reference() const;
};

CLICK_ENDDECLS
#endif
