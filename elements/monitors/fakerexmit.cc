#include <click/config.h>
#include "fakerexmit.hh"
#include <random>
#include "../base/eventdispatcher.hh"
CLICK_DECLS

using weir::host::add_counter;
using weir::host::SizeArg;

int FakeRexmit::configure(Vector<String> &conf, ErrorHandler *errh) {
    constexpr uint64_t largest_window = 1 << 30;
    Args args(conf, this, errh);
    if (read_event(args)
            .read("HISTORY", SizeArg(), _history)
            .read("SAMPLED", SizeArg(), _settings.sampled)
            .read("STRIDE", BoundedIntArg(1U, 1U << 16), _settings.stride)
            .read("MEMORY", SizeArg(), _settings.memory)
            .complete() < 0)
        return -1;
    if (std::max(_history, _settings.sampled) > largest_window)
        return errh->error("HISTORY and SAMPLED are at most 1GB, the largest window of TCP");
    std::random_device entropy;
    _settings.secret = std::uniform_int_distribution<uint64_t>()(entropy);
    return 0;
}

int FakeRexmit::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (parent() || root_kind() != weir::EventKind::rexmit)
        return errh->error("name a dispatcher's 'rexmit' event, not '%s'", event_name().c_str());
    if (const char *lack = dispatcher()->lacks(weir::EventKind::data))
        return errh->error("comparing bytes needs %s", lack);
    return 0;
}

void FakeRexmit::add_handlers() {
    using Counters = Checker::Counters;
    add_counter<&Counters::forged>(*this, "count", _counters);
    add_counter<&Counters::checked>(*this, "checked", _counters);
    add_counter<&Counters::unchecked>(*this, "unchecked", _counters);
    add_counter<&Counters::unchecked_bytes>(*this, "unchecked_bytes", _counters);
    add_counter<&Counters::memory>(*this, "memory", _counters);
    add_counter<&Counters::limited>(*this, "limited", _counters);
}

void FakeRexmit::declare(weir::Subscription &subscription) const {
    subscription.history = _history;
    subscription.keeps_state = true;
    subscription.acts = true; // its fields and counters may be all that is wanted
}

std::unique_ptr<weir::Subscriber> FakeRexmit::make_subscriber(const weir::Options &options) {
    return std::make_unique<Checker>(_settings, options, _counters.add());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FakeRexmit)
