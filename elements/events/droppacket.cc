#include <click/config.h>
#include "droppacket.hh"
#include <click/error.hh>
#include "../layers/layerevents.hh"
CLICK_DECLS

int DropPacket::initialize(ErrorHandler *errh) {
    if (VerdictElement::initialize(errh) < 0)
        return -1;
    using weir::EventKind;
    const weir::EventSet in_time = weir::EventSet(EventKind::packet, weir::Hook::sender) |
                                   weir::EventSet(EventKind::state, weir::Hook::sender) |
                                   EventKind::start | EventKind::rexmit | EventKind::orphan;
    EventElement *top = this;
    while (top->parent())
        top = top->parent();
    const auto *layer = static_cast<LayerEvents *>(top->cast("LayerEvents"));
    if (layer ? !layer->comes_before_streams() : !root_events().meets(in_time))
        return errh->error("'%s' comes too late to drop one packet; use BlockFlow, or an event on "
                           "the sender's hook",
                           event_name().c_str());
    return 0;
}

void DropPacket::decide(weir::Control &control) const {
    control.drop_packet();
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(DropPacket)
