#include <click/config.h>
#include "flowaccount.hh"
#include "../base/eventdispatcher.hh"
#include "apps/abacus/arrears.hh"
CLICK_DECLS

int FlowAccount::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read("ARREARS", _arrears).complete();
}

int FlowAccount::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (!_arrears)
        return 0;
    if (parent() || !root_events().meets({weir::EventKind::packet, weir::Hook::sender}))
        return errh->error("ARREARS needs a dispatcher's 'packet' event, on the sender's hook");
    const char *lack = dispatcher()->lacks(weir::EventKind::data);
    return lack ? errh->error("ARREARS needs %s", lack) : 0;
}

weir::EventSet FlowAccount::also_needs() const {
    return _arrears ? weir::EventKind::data : weir::EventSet();
}

void FlowAccount::add_handlers() {
    using Totals = weir::apps::Account::Totals;
    weir::host::add_counter<&Totals::events>(*this, "count", _totals);
    weir::host::add_counter<&Totals::bytes>(*this, "bytes", _totals);
}

void FlowAccount::declare(weir::Subscription &subscription) const {
    subscription.keeps_state = true;
}

std::unique_ptr<weir::Subscriber> FlowAccount::make_subscriber(const weir::Options &options) {
    if (_arrears)
        return std::make_unique<weir::apps::AccountWithArrears>(options, _totals.add());
    return std::make_unique<weir::apps::Account>(options, _totals.add());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FlowAccount)
