#include <click/config.h>
#include "announceflow.hh"
#include <click/error.hh>
#include "fromsnort.hh"
#include "tosnort.hh"
CLICK_DECLS

using weir::EventKind;

int AnnounceFlow::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read_mp("TOSNORT", ToSnortArg(), _link).complete();
}

int AnnounceFlow::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (root_kind() != EventKind::start && root_kind() != EventKind::end)
        return errh->error("'%s' is neither a 'start' nor an 'end' event", event_name().c_str());
    return 0;
}

std::unique_ptr<weir::Subscriber> AnnounceFlow::make_subscriber(const weir::Options &) {
    return weir::subscriber_of([this](const weir::Event &event, weir::Control &) {
        _link->announce(*event.flow, event.kind == EventKind::end);
    });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(AnnounceFlow)
