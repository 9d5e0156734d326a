#ifndef WEIR_PAINTFLOW_HH
#define WEIR_PAINTFLOW_HH
#include "verdictelement.hh"
CLICK_DECLS

/*
=c

PaintFlow(EVENT, COLOR [, I<keywords>])

=s flow

paints the rest of a flow

=d

Sets the paint annotation of the packet that raised EVENT, and of every later packet of its flow,
so that a PaintSwitch behind the chain can steer the flow. Other packets keep the paint that they
came with.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's event, or a filter.

=item COLOR

An integer from 0 to 255.

=item HOOK

For C<packet> and C<state> events: C<sender> or C<receiver>. See EventDispatcher.

=back

=h count read-only

The number of events that it acted on.

=e

  ... -> Paint(0) -> FlowClassifier -> TCPReassembler -> web :: EventDispatcher
      -> steer :: PaintSwitch;
  hit :: StreamMatch(web.data, PATTERNS odd.txt);
  PaintFlow(hit, 1);

=a

FlowClassifier, Paint, PaintSwitch
*/
class PaintFlow : public VerdictElement {
  public:
    const char *class_name() const override { return "PaintFlow"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;

  private:
    void decide(weir::Control &control) const override;

    uint8_t _color = 0;
};

CLICK_ENDDECLS
#endif
