#include <click/config.h>
#include "resetflow.hh"
#include <click/error.hh>
#include "../base/eventdispatcher.hh"
CLICK_DECLS

int ResetFlow::initialize(ErrorHandler *errh) {
    if (VerdictElement::initialize(errh) < 0)
        return -1;
    if (root_kind() == weir::EventKind::orphan)
        return errh->error("'%s' has no connection to reset; use DropPacket", event_name().c_str());
    if (const char *lack = dispatcher()->lacks(weir::EventKind::state))
        return errh->error("a reset needs %s", lack);
    return 0;
}

void ResetFlow::declare(weir::Subscription &subscription) const {
    VerdictElement::declare(subscription);
    subscription.sends = true;
}

void ResetFlow::decide(weir::Control &control) const {
    control.reset_flow();
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ResetFlow)
