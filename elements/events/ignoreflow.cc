#include <click/config.h>
#include "ignoreflow.hh"
CLICK_DECLS

void IgnoreFlow::decide(weir::Control &control) const {
    control.ignore_flow();
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(IgnoreFlow)
