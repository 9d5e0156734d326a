#ifndef WEIR_HTMLREPORT_HH
#define WEIR_HTMLREPORT_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "../output/output.hh"
#include "apps/report/collector.hh"
CLICK_DECLS

/*
=c

HTMLReport(EVENT [, FILENAME, I<keywords> TITLE])

=s flow

sums a run up as one web page

=d

When the run ends, writes one HTML page with the traffic over time, the top talkers and applications,
the health of TCP, and the alerts that ReportAlert elements gave it. The page has no script and loads
nothing. Its size and the element's tables are bounded, however long the run; docs/logs.md has the
limits.

FILENAME defaults to C<->, standard output. A file keeps its old contents until the page is ready. If
the write fails, the process exits with status 1.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<packet> event, in a chain with a TCPTracker or a TCPReassembler.

=item TITLE

The page's heading. Default is C<Weir report>.

=back

=e

  report :: HTMLReport(all.packet, report.html, TITLE "Uplink");
  ReportAlert(hit, report);

=a

ReportAlert, MeasureTCP, FlowLog
*/
class HTMLReport : public EventElement {
  public:
    const char *class_name() const override { return "HTMLReport"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::EventSet also_needs() const override { return weir::apps::report::Collector::also_needs; }
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &HTMLReport::_digests);
    }

  private:
    void write_page();

    String _filename = "-";
    String _title = "Weir report";
    weir::host::Output _output{*this};
    weir::host::PerEngine<weir::apps::report::Digest> _digests;
};

CLICK_ENDDECLS
#endif
