#ifndef WEIR_MEASURETCP_HH
#define WEIR_MEASURETCP_HH
#include "../base/eventelement.hh"
#include "apps/measure/flow_meter.hh"
CLICK_DECLS

/*
=c

MeasureTCP(EVENT)

=s flow

measures round trips, retransmissions and goodput of TCP flows

=d

For each end of each TCP connection, measures the round trip from the monitor to that end, and counts
its retransmissions, reordered segments, zero windows and goodput. Round trips follow Karn's rule: a
segment whose acknowledgement may have waited for a retransmission is not timed.

It writes nothing itself. FlowLog's WITH and an EventFilter read its fields, which docs/monitors.md
defines, and C++ reads them through weir/tcp_measures.hh.

EVENT is a dispatcher's C<packet> event, in a chain with a TCPTracker or a TCPReassembler.

=e

  health :: MeasureTCP(all.packet);
  slow :: EventFilter(all.end, "health.server_rtt_us > 200ms");
  FlowLog(slow, slow.json, WITH health);

=a

EventFilter, FlowLog, TCPTracker
*/
class MeasureTCP : public EventElement {
  public:
    const char *class_name() const override { return "MeasureTCP"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::EventSet also_needs() const override { return weir::apps::FlowMeter::also_needs; }
    void declare(weir::Subscription &subscription) const override;
    std::vector<std::string> fields() const override { return weir::apps::FlowMeter::fields(); }

    /// Refuses an event that a `FlowMeter` cannot work with.
    static int check_event(const EventElement &meter, ErrorHandler *errh);
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members<MeasureTCP>(old);
    }
};

CLICK_ENDDECLS
#endif
