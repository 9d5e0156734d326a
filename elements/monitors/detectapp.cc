#include <click/config.h>
#include "detectapp.hh"
CLICK_DECLS

int DetectApp::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read("MEMORY", weir::host::SizeArg(), _memory).complete();
}

int DetectApp::initialize(ErrorHandler *errh) {
    return EventElement::initialize(errh) < 0 ? -1 : require_stream(errh);
}

void DetectApp::declare(weir::Subscription &subscription) const {
    subscription.acts = true; // logs want the name, whatever is subscribed below
    subscription.keeps_state = true;
}

void DetectApp::add_handlers() {
    using weir::proto::AppCounters;
    weir::host::add_counter<&AppCounters::detected>(*this, "count", _counters);
    weir::host::add_counter<&AppCounters::unknown>(*this, "unknown", _counters);
    weir::host::add_counter<&AppCounters::evictions>(*this, "evictions", _counters);
}

std::unique_ptr<weir::Subscriber> DetectApp::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::proto::AppDetector>(
        options.flows.capacity, options.memory_limit(_memory, 10), _counters.add());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(DetectApp)
