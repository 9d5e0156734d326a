#ifndef WEIR_RESETFLOW_HH
#define WEIR_RESETFLOW_HH
#include "verdictelement.hh"
CLICK_DECLS

/*
=c

ResetFlow(EVENT [, I<keywords>])

=s flow

aborts a TCP connection

=d

Blocks the flow as BlockFlow does, and sends each end a RST at the number that it expects. Since a RST
can be lost, each later packet of the flow is answered with another. The RSTs leave by the
FlowClassifier's output 2, which must be connected. With C<PAINT true> there, those for the server
have paint 0 and those for the client 1.

Under C<end>, it resets connections that have timed out. A flow that is not TCP is only blocked. So
is one inside a tunnel, or on a link other than Ethernet, raw IP and BSD loopback: that is a
C<cannot_send> error.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's event, or a filter.

=item HOOK, SUBSCRIBED

See EventDispatcher.

=back

=h count read-only

The number of events that it acted on.

=e

  FromCapture(x.pcap, STOP true) -> flows :: FlowClassifier(INLINE true) -> TCPReassembler
    -> all :: EventDispatcher -> Discard;
  flows[1] -> Discard;
  flows[2] -> ToDump(resets.pcap);
  hit :: StreamMatch(all.data, PATTERNS bad.txt);
  ResetFlow(hit);

=a

BlockFlow, FlowClassifier
*/
class ResetFlow : public VerdictElement {
  public:
    const char *class_name() const override { return "ResetFlow"; }

    int initialize(ErrorHandler *errh) override;
    void declare(weir::Subscription &subscription) const override;
    bool injects() const override { return true; }

  private:
    void decide(weir::Control &control) const override;
    bool drops() const override { return true; }
};

CLICK_ENDDECLS
#endif
