#ifndef WEIR_ANOMALYLOG_HH
#define WEIR_ANOMALYLOG_HH
#include "logelement.hh"
#include "output/eve/anomaly_log.hh"
CLICK_DECLS

/*
=c

AnomalyLog(EVENT [, FILENAME, I<keywords> FORMAT, SEED, APPEND])

=s flow

records what could not be inspected, and what was blocked for that

=d

Writes a Suricata EVE C<anomaly> record for the C<error> events of a dispatcher. The record names
the flow, the direction and the anomaly. Its action is C<blocked> if the packet was dropped or the
flow is blocked, and C<allowed> otherwise. A gap also has its offset and length.

A flow gets one record for each direction, anomaly and action, and one for each of the first 16
gaps of each stream. Outside flows, each thread writes at most 100 records a second for each kind of
anomaly, or 1,000 for dropped packets. One more record counts those that were left out.

No block goes unrecorded. The log also gets a C<verdict> record from a BlockFlow, DropPacket,
ResetFlow or SnortRules whose event has no log. In a chain with no AnomalyLog, those records go to
standard error, and so do the anomalies for which an inline chain blocks.

FILENAME is as for AlertLog, and the two may share a file.

Keyword arguments are:

=over 8

=item FORMAT

C<eve>, or C<fast> for the lines of Snort's C<alert_fast>, with the numbers C<[0:0:0]>. Default is
C<eve>.

=item SEED

Integer from 0 to 65535. The seed of the Community ID. Default is 0.

=item APPEND

Boolean. Keep what the file already holds. Default is true on a live link, and otherwise false.

=back

=h count read-only

The number of records so far.

=h lost read-only

The number of records that did not reach the file, whichever of its logs they came from.

=h filename read/write

FILENAME. Write another name to have later records appended to that file.

=e

  AlertLog(hit, eve.json);
  AnomalyLog(all.error, eve.json);

=a

AlertLog, EventLog, EventDispatcher
*/
class AnomalyLog : public LogElement {
  public:
    const char *class_name() const override { return "AnomalyLog"; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    /// Called for each engine, as `make_subscriber` is.
    std::unique_ptr<weir::output::AnomalyWriter> make_writer(const weir::Options &options);

    void declare(weir::Subscription &subscription) const override { subscription.stateless = true; }

  private:
    enum class Format : uint8_t { eve, fast };

    Format _format = Format::eve;
    uint16_t _seed = 0;
};

CLICK_ENDDECLS
#endif
