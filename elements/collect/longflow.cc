#include <click/config.h>
#include "longflow.hh"
#include "../base/support.hh"
#include "output/ipfix/long_flows.hh"
CLICK_DECLS

int LongFlow::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    if (read_event(args).read_p("PERIOD", weir::host::SpanArg(), _period).complete() < 0)
        return -1;
    return _period < weir::second ? errh->error("PERIOD must be at least 1s") : 0;
}

int LongFlow::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (parent() || root_kind() != weir::EventKind::start)
        return errh->error("name a dispatcher's 'start' event");
    return 0;
}

std::unique_ptr<weir::Subscriber> LongFlow::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::output::LongFlows>(_period, options.flows.capacity);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(LongFlow)
