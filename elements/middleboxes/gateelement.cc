#include <click/config.h>
#include "gateelement.hh"
#include <click/error.hh>
#include "../base/eventdispatcher.hh"
CLICK_DECLS

int GateElement::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (parent() || !root_events().meets({weir::EventKind::packet, weir::Hook::sender}))
        return errh->error("'%s' does not bring every packet in time; name a dispatcher's 'packet' "
                           "event, on the sender's hook",
                           event_name().c_str());
    if (dispatcher()->chain_options().decode.tunnel_depth != 0)
        return errh->error("give the FlowClassifier TUNNEL_DEPTH 0, or a sender could choose the "
                           "addresses that count by using a tunnel");
    return 0;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirGateElement)
