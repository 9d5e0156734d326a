#include <click/config.h>
#include "flowaccount.hh"
CLICK_DECLS

int FlowAccount::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).complete();
}

void FlowAccount::add_handlers() {
    using Totals = weir::Account::Totals;
    weir::host::add_counter<&Totals::events>(*this, "count", _totals);
    weir::host::add_counter<&Totals::bytes>(*this, "bytes", _totals);
}

void FlowAccount::declare(weir::Subscription &subscription) const {
    subscription.keeps_state = true;
}

std::unique_ptr<weir::Subscriber> FlowAccount::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::Account>(options, _totals.add());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FlowAccount)
