#ifndef WEIR_LONGFLOW_HH
#define WEIR_LONGFLOW_HH
#include "../base/eventelement.hh"
CLICK_DECLS

/*
=c

LongFlow(EVENT [, PERIOD])

=s flow

raises an event now and then for flows that go on

=d

A filter for interim records. Every PERIOD from a flow's start, it raises its event if the flow has
had packets since the last one, and is still going on. An established TCP connection goes on until it
is closed, and any other flow if it had a packet in the second half of the period.

Unlike the classifier's ACTIVE_TIMEOUT, it ends nothing, so reassembly and matching carry on.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<start> event.

=item PERIOD

At least 1s. Default is 300s.

=back

=e

  interim :: LongFlow(all.start, 60s);
  FlowLog(interim, flows.json);
  FlowLog(all.end, flows.json);

=a

FlowLog, ExportIPFIX
*/
class LongFlow : public EventElement {
  public:
    const char *class_name() const override { return "LongFlow"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    bool is_filter() const override { return true; }
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members<LongFlow>(old);
    }

  private:
    weir::Time _period = 300 * weir::second;
};

CLICK_ENDDECLS
#endif
