#ifndef WEIR_FLOWLOG_HH
#define WEIR_FLOWLOG_HH
#include "logelement.hh"
CLICK_DECLS

/*
=c

FlowLog(EVENT [, FILENAME, I<keywords> FORMAT, WITH, MARK_FAILED, SEED, APPEND, HOOK])

=s flow

writes a record for each flow

=d

Writes one line about the flow each time EVENT is raised. On C<end> that is one record per flow; on
any other event it describes the flow so far. An event that has no flow writes nothing.

FILENAME is as for AlertLog. A log runs after the other subscribers of its event, and so sees their
verdicts.

Keyword arguments are:

=over 8

=item FORMAT

C<eve> for Suricata's EVE C<flow> records, C<zeek> for Zeek's conn.log with tabs and its header, or
C<zeek_json> for conn.log as JSON. Default is C<eve>.

=item WITH

Names of elements, separated by spaces, such as a FlowAccount or a MeasureTCP. Each adds an object,
under its own name, with what it knows of the flow. For C<eve> only.

=item MARK_FAILED

Boolean. Whether a flow that no parser has recognised gets the C<app_proto> C<failed>, as in Suricata.
That applies to UDP, and to connections with bytes in both directions. For C<eve> only. Default is false.

=item SEED

Integer from 0 to 65535. The seed of the Community ID. Default is 0.

=item APPEND

Boolean. Keep what the file already holds. Default is true on a live link, and otherwise false.

=item HOOK

C<sender> or C<receiver>: when to see a C<packet> or C<state> event.

=back

=h count read-only

The number of records so far.

=h lost read-only

The number of records that did not reach the file, whichever of its logs they came from.

=h filename read/write

FILENAME. Write another name to have later records appended to that file.

=e

  FromCapture(web.pcap, STOP true) -> FlowClassifier -> TCPTracker
    -> all :: EventDispatcher -> Discard;
  FlowLog(all.end, conn.log, FORMAT zeek);

=a

AlertLog, EventLog, EventDispatcher
*/
class FlowLog : public LogElement {
  public:
    const char *class_name() const override { return "FlowLog"; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::EventSet also_needs() const override;

    void declare(weir::Subscription &subscription) const override {
        subscription.stateless = _format == Format::eve;
    }
    std::function<void()> inherit(EventElement &old) override;

  private:
    void begin_file() override;

    enum class Format : uint8_t { eve, zeek, zeek_json };

    Format _format = Format::eve;
    uint16_t _seed = 0;
    bool _marks_failed = false;
    String _with;
    std::vector<const EventElement *> _additions;
};

CLICK_ENDDECLS
#endif
