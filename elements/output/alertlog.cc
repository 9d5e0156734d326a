#include <click/config.h>
#include "alertlog.hh"
#include "../base/support.hh"
#include "output/eve/eve_alerts.hh"
#include "output/fast_alerts.hh"
CLICK_DECLS

int AlertLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_log(args)
        .read("SEED", _seed)
        .read("FORMAT", weir::host::ChoiceArg{{"eve", "fast"}}, _format)
        .complete();
}

std::unique_ptr<weir::Subscriber> AlertLog::make_subscriber(const weir::Options &options) {
    const std::string event = weir::host::to_std(event_name());
    if (_format == Format::fast)
        return std::make_unique<weir::output::FastAlertWriter>(log(options), event);
    return std::make_unique<weir::output::EveAlertWriter>(log(options), _seed, event);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(AlertLog)
