#ifndef WEIR_SNORTEVENTS_HH
#define WEIR_SNORTEVENTS_HH
#include "../base/eventelement.hh"
#include "io/snort/protocol.hh"
CLICK_DECLS

class ToSnort;

/*
=c

SnortEvents(DISPATCHER, TOSNORT)

=s comm

raises Snort's alerts and verdicts as events of their flows

=d

A filter whose events are the results of the Snorts behind the element TOSNORT, for the flows in the
scope of DISPATCHER. Actions and filters take them like any others, so an AlertLog writes Snort's
alerts with the C<flow_id> and Community ID of their flows.

C<NAME.alert>, or just C<NAME>, is an alert, with its signature. It needs a ToSnort that starts its
Snorts, with SNORT. An alert that belongs to no flow, such as one on a fragment, is in every scope.

C<NAME.verdict> is any verdict other than PASS.

Each event comes before its packet leaves FromSnort. So a BlockFlow or a DropPacket under it stops
that packet, and BlockFlow also stops those of the flow that are still inside Snort. An alert on
reassembled bytes does not say which packet completed them, so it counts for the first packet of its
flow that has yet to leave.

Expressions and C<FlowLog(WITH NAME)> can use three fields. C<alerts> counts the flow's alerts, and
C<blocked> its packets that were stopped. C<verdict> is the latest one other than PASS: C<block>,
C<blacklist>, C<whitelist> or C<replace>, and before that C<pass>.

=h alerts read-only

The number of alerts.

=h verdicts read-only

The number of verdicts other than PASS.

=e

  FromCapture(x.pcap, STOP true) -> FlowClassifier -> TCPTracker -> all :: EventDispatcher
    -> snort :: ToSnort(SNORT "snort -c snort.conf");
  ids :: SnortEvents(all, snort);
  AlertLog(ids);
  FlowLog(all.end, WITH ids);

=a

ToSnort, AlertLog, FlowLog, BlockFlow, EventFilter
*/
class SnortEvents : public EventElement {
  public:
    const char *class_name() const override { return "SnortEvents"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    bool is_filter() const override { return true; }
    std::vector<std::string> branches() const override { return {"alert", "verdict"}; }
    uint32_t default_branch() const override { return alert_branch; }
    std::vector<std::string> fields() const override { return {"alerts", "blocked", "verdict"}; }
    void declare(weir::Subscription &subscription) const override;
    std::function<void()> reload() override;
    std::function<void()> inherit(EventElement &old) override;

    ToSnort *inlet() const { return _inlet; }
    /// The first element that subscribes to its alerts, or null.
    const EventElement *alert_subscriber();

    /// Each returns whether a subscriber has dropped the packet.
    bool raise_alert(weir::Engine &engine, weir::LateEvent event);
    /// Call it for a packet that was stopped too, whatever its verdict.
    bool raise_verdict(weir::Engine &engine, weir::LateEvent event,
                       weir::io::snort::Verdict verdict);

  private:
    enum Branch : uint32_t { alert_branch, verdict_branch };
    class Tallies;

    ToSnort *_inlet = nullptr;
    Tallies *_tallies = nullptr; ///< the subscriber; the chain of a ToSnort has only one engine
    uint64_t _alerts = 0;
    uint64_t _verdicts = 0;
};

CLICK_ENDDECLS
#endif
