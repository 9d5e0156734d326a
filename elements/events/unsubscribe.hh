#ifndef WEIR_UNSUBSCRIBE_HH
#define WEIR_UNSUBSCRIBE_HH
#include "switchelement.hh"
CLICK_DECLS

/*
=c

Unsubscribe(EVENT, TARGETS [, I<keywords>])

=s flow

switches filters and actions off for a flow

=d

From the flow's next built-in event, each of TARGETS gets no more of its events, and frees what it
kept for the flow. What a FlowLog may yet ask for, such as a FlowAccount's bill, stays. Switching
a filter off also silences everything below it, and a filter with no subscriber left below it stops
too. Other flows are not affected.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's event, or a filter.

=item TARGETS

Names of filters and actions of the same chain, separated by spaces.

=item HOOK, SUBSCRIBED

See EventDispatcher.

=back

=h count read-only

The number of events that it acted on.

=e

  // A flow is no longer scanned after the first chunk that matches.
  hit :: StreamMatch(all.data, PATTERNS p.txt);
  AlertLog(hit);
  Unsubscribe(hit, hit);

=a

Subscribe, EventDispatcher, IgnoreFlow
*/
class Unsubscribe : public SwitchElement {
  public:
    const char *class_name() const override { return "Unsubscribe"; }

  private:
    void decide(weir::Control &control) const override;
};

CLICK_ENDDECLS
#endif
