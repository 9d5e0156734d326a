#include <click/config.h>
#include "subscribe.hh"
CLICK_DECLS

void Subscribe::decide(weir::Control &control) const {
    for (const EventElement *target : targets())
        control.subscribe(target->node());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(Subscribe)
