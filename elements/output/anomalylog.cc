#include <click/config.h>
#include "anomalylog.hh"
#include "../base/support.hh"
#include "output/eve/eve_anomalies.hh"
#include "output/fast_alerts.hh"
CLICK_DECLS

int AnomalyLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_log(args)
        .read("SEED", _seed)
        .read("FORMAT", weir::host::ChoiceArg{{"eve", "fast"}}, _format)
        .complete();
}

int AnomalyLog::initialize(ErrorHandler *errh) {
    if (LogElement::initialize(errh) < 0)
        return -1;
    if (root_kind() != weir::EventKind::error)
        return errh->error("'%s' carries no anomalies; name a dispatcher's 'error' event",
                           event_name().c_str());
    return 0;
}

std::unique_ptr<weir::output::AnomalyWriter> AnomalyLog::make_writer(const weir::Options &options) {
    if (_format == Format::fast)
        return std::make_unique<weir::output::FastAnomalyWriter>(log(options));
    return std::make_unique<weir::output::EveAnomalyWriter>(log(options), _seed);
}

std::unique_ptr<weir::Subscriber> AnomalyLog::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::output::AnomalyRecorder>(make_writer(options),
                                                           options.flows.capacity);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(AnomalyLog)
