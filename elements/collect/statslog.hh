#ifndef WEIR_STATSLOG_HH
#define WEIR_STATSLOG_HH
#include <click/timer.hh>
#include "../output/logelement.hh"
#include "output/eve/eve_stats.hh"
CLICK_DECLS

/*
=c

StatsLog(EVENT [, FILENAME, I<keywords> INTERVAL, APPEND])

=s flow

writes the counters of a chain at intervals

=d

Writes a Suricata EVE C<stats> record after each INTERVAL, and one more when the run ends. A record
has the totals since the start, summed over the chain's threads. docs/formats.md lists them.

EVENT is a dispatcher's C<end> event. Flows outside its SCOPE are left out of the counts by
protocol. FILENAME is as for AlertLog.

Keyword arguments are:

=over 8

=item INTERVAL

Time, at least 1s, or 0 for the final record only. It is measured by the packets' timestamps, so a
capture gives the same records in every run, and a silence in it gives only one. Default is 8s.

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

  StatsLog(all.end, eve.json, INTERVAL 60s);

=a

FlowLog, ServeMetrics
*/
class StatsLog : public LogElement {
  public:
    const char *class_name() const override { return "StatsLog"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void run_timer(Timer *timer) override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::EventSet also_needs() const override { return weir::EventKind::start; }
    void declare(weir::Subscription &subscription) const override { subscription.stateless = true; }
    std::function<void()> inherit(EventElement &old) override;

  private:
    void read_drops();

    weir::Time _interval = 8 * weir::second;
    bool _is_live = false;
    std::shared_ptr<weir::output::StatsCollector> _collector =
        std::make_shared<weir::output::StatsCollector>();
    Timer _timer{this};
};

CLICK_ENDDECLS
#endif
