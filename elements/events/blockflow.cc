#include <click/config.h>
#include "blockflow.hh"
CLICK_DECLS

void BlockFlow::decide(weir::Control &control) const {
    control.block_flow();
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(BlockFlow)
