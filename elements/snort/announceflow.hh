#ifndef WEIR_ANNOUNCEFLOW_HH
#define WEIR_ANNOUNCEFLOW_HH
#include "../base/eventelement.hh"
CLICK_DECLS

class ToSnort;

/*
=c

AnnounceFlow(EVENT, TOSNORT)

=s comm

tells Snort 3 that a flow has started or ended

=d

Sends a DAQ 3 start-of-flow or end-of-flow message through the element TOSNORT, ahead of the flow's
first packet or behind its last. EVENT is a dispatcher's C<start> or C<end>. The message holds the
flow's addresses, ports, times and, at its end, its counts. Snort 2.9 has no use for them and gets
none. Flows that are ended only by the end of the run are not announced.

=e

  ... -> FlowClassifier -> all :: EventDispatcher -> snort :: ToSnort;
  AnnounceFlow(all.start, snort);
  AnnounceFlow(all.end, snort);

=a

ToSnort, EventDispatcher
*/
class AnnounceFlow : public EventElement {
  public:
    const char *class_name() const override { return "AnnounceFlow"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &) override;

  private:
    ToSnort *_link = nullptr;
};

CLICK_ENDDECLS
#endif
