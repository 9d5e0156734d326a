#ifndef WEIR_BLOCKFLOW_HH
#define WEIR_BLOCKFLOW_HH
#include "verdictelement.hh"
CLICK_DECLS

/*
=c

BlockFlow(EVENT [, I<keywords>])

=s flow

drops the rest of a flow

=d

Drops the packet that raised EVENT, if any, and every later packet of its flow in both directions.
They leave by the FlowClassifier's output 1, if that is connected.

A blocked TCP connection stays blocked through pauses, evictions and hot-swaps, until a new handshake
shows that another connection has its ports. Any other flow stays blocked until it has been idle for
the FlowClassifier's IDLE_TIMEOUT. Under C<end> there is no packet left to drop.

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

  hit :: StreamMatch(web.data, PATTERNS bad.txt);
  BlockFlow(hit);

=a

DropPacket, IgnoreFlow, FlowClassifier, StreamMatch
*/
class BlockFlow : public VerdictElement {
  public:
    const char *class_name() const override { return "BlockFlow"; }

  private:
    void decide(weir::Control &control) const override;
    bool drops() const override { return true; }
};

CLICK_ENDDECLS
#endif
