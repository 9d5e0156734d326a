#include <click/config.h>
#include "paintflow.hh"
CLICK_DECLS

int PaintFlow::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read_mp("COLOR", _color).complete();
}

void PaintFlow::decide(weir::Control &control) const {
    control.paint_flow(_color);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(PaintFlow)
