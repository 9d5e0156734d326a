#include <click/config.h>
#include "measuretcp.hh"
#include "../base/support.hh"
#include "../base/eventdispatcher.hh"
CLICK_DECLS

int MeasureTCP::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).complete();
}

int MeasureTCP::initialize(ErrorHandler *errh) {
    return EventElement::initialize(errh) < 0 ? -1 : check_event(*this, errh);
}

int MeasureTCP::check_event(const EventElement &meter, ErrorHandler *errh) {
    if (meter.parent() || !meter.root_events().meets({weir::EventKind::packet, weir::Hook::sender}))
        return errh->error("name a dispatcher's 'packet' event, on the sender's hook");
    if (const char *lack = meter.dispatcher()->lacks(weir::EventKind::rexmit))
        return errh->error("measuring needs %s", lack);
    return 0;
}

void MeasureTCP::declare(weir::Subscription &subscription) const {
    subscription.keeps_state = true;
}

std::unique_ptr<weir::Subscriber> MeasureTCP::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::apps::FlowMeter>(options);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(MeasureTCP)
