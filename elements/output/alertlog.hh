#ifndef WEIR_ALERTLOG_HH
#define WEIR_ALERTLOG_HH
#include "logelement.hh"
#include "output/eve/eve_alerts.hh"
CLICK_DECLS

/*
=c

AlertLog(EVENT [, FILENAME, I<keywords> FORMAT, PAYLOAD, PASSWORDS, CAPTURE, SEED, APPEND, HOOK])

=s flow

writes an alert for each event

=d

Writes a Suricata EVE C<alert> record each time EVENT is raised, and marks the flow as alerted. The
addresses are in the direction of the stream or packet. The action is C<blocked> if a verdict has
dropped the packet or blocked the flow, and C<allowed> otherwise.

A record has the flow's counts so far, and the transaction that the alert is about, such as its
C<http> object. docs/formats.md lists the members.

A filter such as SnortRules supplies the signature. For any other event, C<signature_id> is 0 and
C<signature> is the event's name, followed by its anomaly if it has one.

FILENAME is a file, a named pipe, C<"unix://PATH"> for a Unix socket, or C<-> for standard output,
which is the default. Logs that name the same file share it, with their lines in the order of the
events. It must not be an input of the graph, or an output of another kind. A log runs after the
other subscribers of its event, and so sees their verdicts.

Another thread does the writing. If that falls behind, a capture file is read more slowly. On a live
link, packets never wait: records are dropped and counted. If a write fails, a run on a capture file
stops, but a live run goes on and counts the records as lost. Either way, the process exits with
status 1.

Keyword arguments are:

=over 8

=item FORMAT

C<eve>, or C<fast> for the lines of Snort's C<alert_fast>, with times in UTC. Default is C<eve>.

=item PAYLOAD

Boolean. Whether a record has the bytes around the match, up to 4,096 of them. They may hold
passwords. For C<eve> only. Default is false.

=item PASSWORDS

Boolean. Whether URLs keep their passwords, which otherwise read C<***>. Default is false.

=item CAPTURE

The name of a FlowDump that has the same EVENT. Each record then has the file that holds its flow's
packets, as C<capture_file>. For C<eve> only.

=item SEED

Integer from 0 to 65535. The seed of the Community ID. Default is 0.

=item APPEND

Boolean. Keep what the file already holds. Default is true on a live link, and otherwise false.

=item HOOK

C<sender> or C<receiver>: when to see a C<packet> or C<state> event.

=back

=h count read-only

The number of alerts so far.

=h lost read-only

The number of records that did not reach the file, whichever of its logs they came from.

=h filename read/write

FILENAME. Write another name to have later records appended to that file.

=e

  hit :: StreamMatch(web.data, PATTERNS patterns.txt);
  AlertLog(hit, alerts.json);
  AlertLog(web.error, alerts.json);

=a

SnortRules, StreamMatch, FlowDump, FlowLog, EventLog
*/
class AlertLog : public LogElement {
  public:
    const char *class_name() const override { return "AlertLog"; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;

    void declare(weir::Subscription &subscription) const override { subscription.stateless = true; }

  private:
    enum class Format : uint8_t { eve, fast };

    Format _format = Format::eve;
    weir::output::AlertSettings _settings;
    String _capture_name;
    const EventElement *_capture = nullptr;
};

CLICK_ENDDECLS
#endif
