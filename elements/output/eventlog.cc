#include <click/config.h>
#include "eventlog.hh"
#include "../base/support.hh"
#include "output/eve_events.hh"
CLICK_DECLS

int EventLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_log(args).complete();
}

std::unique_ptr<weir::Subscriber> EventLog::make_subscriber(const weir::Options & /*options*/) {
    return std::make_unique<weir::EveEventWriter>(log(), weir::host::to_std(event_name()));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(EventLog)
