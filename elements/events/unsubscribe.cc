#include <click/config.h>
#include "unsubscribe.hh"
CLICK_DECLS

void Unsubscribe::decide(weir::Control &control) const {
    for (const EventElement *target : targets())
        control.unsubscribe(target->node());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(Unsubscribe)
