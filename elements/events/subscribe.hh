#ifndef WEIR_SUBSCRIBE_HH
#define WEIR_SUBSCRIBE_HH
#include "switchelement.hh"
CLICK_DECLS

/*
=c

Subscribe(EVENT, TARGETS [, I<keywords>])

=s flow

switches filters and actions on for a flow

=d

From the flow's next built-in event, each of TARGETS gets its events. Other flows are not affected.
Declare a target with C<SUBSCRIBED false> to keep it off until then. It stays silent while a filter
above it is off, or if the flow is outside its dispatcher's scope.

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

  big :: EventFilter(all.packet, "bytes > 1MB");
  trace :: EventLog(all.rexmit, SUBSCRIBED false);
  Subscribe(big, trace);

=a

Unsubscribe, EventDispatcher, IgnoreFlow
*/
class Subscribe : public SwitchElement {
  public:
    const char *class_name() const override { return "Subscribe"; }

  private:
    void decide(weir::Control &control) const override;
};

CLICK_ENDDECLS
#endif
