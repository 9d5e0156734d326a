#ifndef WEIR_IGNOREFLOW_HH
#define WEIR_IGNOREFLOW_HH
#include "verdictelement.hh"
CLICK_DECLS

/*
=c

IgnoreFlow(EVENT [, I<keywords>])

=s flow

stops inspecting a flow

=d

Frees the flow's buffers and ends its subscriptions, from the next built-in event on. Its packets
are still counted and forwarded, and subscribers to C<end> still hear of it, so FlowLog writes it
with the state C<bypassed>.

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

  ... -> tls :: EventDispatcher(SCOPE "tcp port 443") -> ...
  IgnoreFlow(tls.start);

=a

BlockFlow, EventDispatcher, FlowLog
*/
class IgnoreFlow : public VerdictElement {
  public:
    const char *class_name() const override { return "IgnoreFlow"; }

  private:
    void decide(weir::Control &control) const override;
};

CLICK_ENDDECLS
#endif
