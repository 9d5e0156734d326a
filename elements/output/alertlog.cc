#include <click/config.h>
#include "alertlog.hh"
#include "../base/support.hh"
#include "output/eve_alerts.hh"
CLICK_DECLS

int AlertLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_log(args).read("SEED", _seed).complete();
}

std::unique_ptr<weir::Subscriber> AlertLog::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::EveAlertWriter>(log(options), _seed,
                                                  weir::host::to_std(event_name()));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(AlertLog)
