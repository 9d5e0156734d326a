#include <click/config.h>
#include "halfback.hh"
#include "../base/eventdispatcher.hh"
CLICK_DECLS

using weir::apps::middlebox::HalfbackCounters;

int Halfback::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args)
        .read("THRESHOLD", weir::host::SizeArg(), _settings.threshold)
        .read("WAIT", weir::host::SpanArg(), _settings.wait)
        .read("MEMORY", weir::host::SizeArg(), _settings.memory)
        .complete();
}

int Halfback::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (parent() || root_kind() != weir::EventKind::packet)
        return errh->error("'%s' does not bring every packet; name a dispatcher's 'packet' event",
                           event_name().c_str());
    if (const char *lack = dispatcher()->lacks(weir::EventKind::state))
        return errh->error("it needs %s", lack);
    return 0;
}

// Only packets that were not dropped reach the receiver's hook.
void Halfback::declare(weir::Subscription &subscription) const {
    subscription.events = {weir::EventKind::packet, weir::Hook::receiver};
}

std::unique_ptr<weir::Subscriber> Halfback::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::apps::middlebox::EarlyResender>(_settings, options,
                                                                  _counters.add());
}

void Halfback::add_handlers() {
    using weir::host::add_counter;
    add_counter<&HalfbackCounters::resent>(*this, "resent", _counters);
    add_counter<&HalfbackCounters::long_flows>(*this, "long_flows", _counters);
    add_counter<&HalfbackCounters::skipped>(*this, "skipped", _counters);
    add_counter<&HalfbackCounters::memory>(*this, "memory", _counters);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(Halfback)
