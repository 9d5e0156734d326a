#ifndef WEIR_REPORTALERT_HH
#define WEIR_REPORTALERT_HH
#include "../base/eventelement.hh"
CLICK_DECLS

/*
=c

ReportAlert(EVENT, REPORT [, I<keywords> HOOK])

=s flow

adds alerts to a report

=d

Counts each EVENT as an alert in REPORT, an HTMLReport of the same chain. An event that has no
signature is listed under its own name.

Keyword arguments are:

=over 8

=item HOOK

C<sender> or C<receiver>: when to see a C<packet> or C<state> event.

=back

=e

  report :: HTMLReport(all.packet, report.html);
  telnet :: EventFilter(all.start, "server_port == 23");
  ReportAlert(telnet, report);

=a

HTMLReport, AlertLog
*/
class ReportAlert : public EventElement {
  public:
    const char *class_name() const override { return "ReportAlert"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &) override;
    void declare(weir::Subscription &subscription) const override { subscription.stateless = true; }

  private:
    String _report_name;
    const EventElement *_report = nullptr;
};

CLICK_ENDDECLS
#endif
