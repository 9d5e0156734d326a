#ifndef WEIR_DETECTAPP_HH
#define WEIR_DETECTAPP_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "proto/ndpi/app_detector.hh"
CLICK_DECLS

/*
=c

DetectApp(EVENT [, I<keywords> MEMORY])

=s flow

names each flow's application protocol

=d

Gives nDPI the first messages of each TCP connection, reassembled, and the first datagrams of each
UDP flow. Once it knows the protocol, it sets the flow's C<app_proto> for every log, raises its own
event, and stops looking at that flow. The result is the same however the bytes were cut, reordered
or resent. Nothing is guessed from a port or an address alone.

Names are in lower case, and Suricata's where it has one: C<http>, C<tls>, C<dns>, C<smb>. The
service on top of the protocol, such as C<youtube>, is the field C<service>, for FlowLog's WITH and
for EventFilter.

If no element names it as an event, it runs for every flow of its dispatcher. It exists only where
Weir was built with nDPI 4.2.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<data> event. It takes UDP from the same dispatcher.

=item MEMORY

The cap on what is kept for undecided flows. At the cap, the quietest one is evicted: it gets no
name, and the error C<state_evicted>. Inline, it is also blocked if anything is subscribed to this
element. Default is a tenth of the chain's MEMORY.

=back

=h count read-only

The number of flows that got a name.

=h unknown read-only

The number of flows with payload that fitted no protocol.

=h evictions read-only

The number of flows that were given up at the MEMORY cap.

=e

  app :: DetectApp(all.data);
  FlowLog(all.end, flows.json, WITH app);
  EventLog(app, detections.json);

=a

DetectAssets, FlowLog, TCPReassembler
*/
class DetectApp : public EventElement {
  public:
    const char *class_name() const override { return "DetectApp"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    bool is_filter() const override { return true; }
    weir::EventSet also_needs() const override { return weir::proto::AppDetector::also_needs; }
    void declare(weir::Subscription &subscription) const override;
    std::vector<std::string> fields() const override { return {"service"}; }
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &DetectApp::_counters);
    }

  private:
    uint64_t _memory = 0;
    weir::host::PerEngine<weir::proto::AppCounters> _counters;
};

CLICK_ENDDECLS
#endif
