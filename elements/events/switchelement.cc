#include <click/config.h>
#include "switchelement.hh"
#include <click/confparse.hh>
#include <click/error.hh>
CLICK_DECLS

int SwitchElement::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read_mp("TARGETS", AnyArg(), _names).complete();
}

int SwitchElement::initialize(ErrorHandler *errh) {
    if (VerdictElement::initialize(errh) < 0)
        return -1;
    if (root_kind() == weir::EventKind::orphan)
        return errh->error("'%s' has no flow whose subscriptions could change",
                           event_name().c_str());
    Vector<String> names;
    cp_spacevec(_names, names);
    if (names.empty())
        return errh->error("TARGETS must name a filter or an action");
    for (const String &name : names) {
        _targets.push_back(find_peer(name, errh));
        if (!_targets.back())
            return -1;
    }
    return 0;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirSwitchElement)
