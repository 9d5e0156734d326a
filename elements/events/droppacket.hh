#ifndef WEIR_DROPPACKET_HH
#define WEIR_DROPPACKET_HH
#include "verdictelement.hh"
CLICK_DECLS

/*
=c

DropPacket(EVENT [, I<keywords>])

=s flow

drops the packet that raised an event

=d

Drops the packet before its receiver's state sees it. The packet leaves by the FlowClassifier's
output 1, if that is connected.

EVENT must come before the receiver's update: C<packet> or C<state> on the sender's hook, C<start>,
C<rexmit>, C<orphan>, or an event of a generated layer that no sequence precedes. Under C<data> the
bytes are already consumed, so their retransmission would pass unscanned; use BlockFlow there.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's event, or a filter.

=item HOOK

For C<packet> and C<state> events: C<sender> or C<receiver>. See EventDispatcher.

=back

=h count read-only

The number of events that it acted on.

=e

  DropPacket(all.orphan);   // only IP flows pass

=a

BlockFlow, EventDispatcher, FlowClassifier
*/
class DropPacket : public VerdictElement {
  public:
    const char *class_name() const override { return "DropPacket"; }
    int initialize(ErrorHandler *errh) override;

  private:
    void decide(weir::Control &control) const override;
    bool drops() const override { return true; }
};

CLICK_ENDDECLS
#endif
