#include <click/config.h>
#include "reportalert.hh"
#include "htmlreport.hh"
CLICK_DECLS

int ReportAlert::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read_mp("REPORT", WordArg(), _report_name).complete();
}

int ReportAlert::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    EventElement *peer = find_peer(_report_name, errh);
    if (!peer)
        return -1;
    if (!peer->cast("HTMLReport"))
        return errh->error("'%s' is not an HTMLReport", peer->declaration().c_str());
    _report = peer;
    return 0;
}

std::unique_ptr<weir::Subscriber> ReportAlert::make_subscriber(const weir::Options &) {
    return weir::subscriber_of([report = _report->node(), name = weir::host::to_std(event_name())](
                                   const weir::Event &event, weir::Control &control) {
        static_cast<weir::apps::report::Collector *>(control.peer(report))
            ->digest()
            .add_alert(event, name);
    });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ReportAlert)
