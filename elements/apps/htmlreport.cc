#include <click/config.h>
#include "htmlreport.hh"
#include "../output/logelement.hh"
#include "measuretcp.hh"
#include "report/page.hh"
CLICK_DECLS

using weir::report::Digest;

int HTMLReport::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args)
        .read_p("FILENAME", FilenameArg(), _filename)
        .read("TITLE", _title)
        .complete();
}

int HTMLReport::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0 || MeasureTCP::check_event(*this, errh) < 0 ||
        LogElement::check_output(*this, _filename, errh) < 0)
        return -1;
    return weir::host::guarded(errh, [&] {
        _file = std::make_unique<weir::LogFile>(weir::host::to_std(_filename), false);
    });
}

// The classifier is cleaned up first, so every flow has ended.
void HTMLReport::cleanup(CleanupStage stage) {
    if (stage != CLEANUP_ROUTER_INITIALIZED)
        return;
    Digest whole;
    _digests.for_each([&](const Digest &share) { whole.merge(share); });
    if (weir::host::run_failed() && whole.totals[Digest::packets] == 0)
        return; // an earlier page is worth more than an empty one
    _file->add(weir::report::page_of(whole, weir::host::to_std(_title)));
    _file->flush();
    if (_file->failed())
        weir::host::fail_run(*this, _file->take_fault());
}

std::unique_ptr<weir::Subscriber> HTMLReport::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::report::Collector>(options, _digests.add());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(HTMLReport)
