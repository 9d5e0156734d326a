#include <click/config.h>
#include "verdictelement.hh"
#include "support.hh"
CLICK_DECLS

int VerdictElement::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).complete();
}

void VerdictElement::add_handlers() {
    weir::host::add_counter(*this, "count", _count);
}

std::unique_ptr<weir::Subscriber> VerdictElement::make_subscriber(const weir::Options &) {
    return weir::subscriber_of(
        [this, &count = _count.add()](const weir::Event &, weir::Control &control) {
            ++count;
            decide(control);
        });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirVerdictElement)
