#ifndef WEIR_BLOCKFLOW_HH
#define WEIR_BLOCKFLOW_HH
#include "../base/verdictelement.hh"
CLICK_DECLS

/*
=c

BlockFlow(EVENT [, I<keywords>])

=s flow

drops the rest of a flow

=d

Drops the packet that raised EVENT, if any, and every later packet of its flow in both directions.
They leave by the FlowClassifier's output 1, if that is connected.

A blocked flow is evicted last, has no active timeout, and is not replaced by a new connection
between the same ports: each of these would let it back in. It ends when it has been idle for as
long as an established flow may be.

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
};

CLICK_ENDDECLS
#endif
