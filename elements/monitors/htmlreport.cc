#include <click/config.h>
#include "htmlreport.hh"
#include "measuretcp.hh"
#include "../output/destinationarg.hh"
#include "output/sink/file_sink.hh"
#include "output/sink/shutdown.hh"
#include "apps/report/page.hh"
CLICK_DECLS

namespace {

using weir::apps::report::Digest;
using weir::output::Destination;

bool is_page(std::string_view start) {
    return start.rfind("<!DOCTYPE html>", 0) == 0 &&
           start.find(R"(content="default-src 'none'; style-src 'unsafe-inline'")") != start.npos;
}

const weir::output::FileKind page_kind{"report", is_page, nullptr};

std::unique_ptr<weir::output::Sink> make_sink(const Destination &to,
                                              const Destination::Settings &settings) {
    if (to.is_file())
        return std::make_unique<weir::output::ReplacingSink>(to.output_file(settings));
    return to.make_sink(settings);
}

} // namespace

int HTMLReport::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args)
        .read_p("FILENAME", weir::host::DestinationArg(), _filename)
        .read("TITLE", _title)
        .complete();
}

int HTMLReport::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0 || MeasureTCP::check_event(*this, errh) < 0)
        return -1;
    return weir::host::guarded(
        errh, [&] { _output.open(weir::host::to_std(_filename), page_kind, false, make_sink); });
}

// The classifier is cleaned up first, so every flow has ended.
void HTMLReport::cleanup(CleanupStage stage) {
    if (stage == CLEANUP_ROUTER_INITIALIZED)
        write_page();
    _output.close(stage);
}

void HTMLReport::write_page() {
    Digest whole;
    _digests.for_each([&](const Digest &share) { whole.merge(share); });
    if (whole.totals[Digest::packets] == 0 &&
        (weir::host::run_failed() || !weir::host::has_run(*this)))
        return; // an earlier page is worth more than an empty one
    const weir::output::FinalFlush final_flush;
    _output.log().add(
        {"report", 0, weir::apps::report::page_of(whole, weir::host::to_std(_title))});
    _output.log().flush();
}

std::unique_ptr<weir::Subscriber> HTMLReport::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::apps::report::Collector>(options, _digests.add());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(HTMLReport)
