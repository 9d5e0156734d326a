#include <click/config.h>
#include "parserelement.hh"
#include <cstring>
CLICK_DECLS

using weir::host::add_counter;
using weir::proto::ParserCounters;

void *ParserElement::cast(const char *name) {
    return std::strcmp(name, "ParserElement") == 0 ? this : EventElement::cast(name);
}

Args &ParserElement::read_parser(Args &args) {
    return read_event(args).read("MEMORY", weir::host::SizeArg(), _memory);
}

weir::proto::ParserLimits ParserElement::limits(const weir::Options &options) const {
    weir::proto::ParserLimits share = _limits;
    const weir::proto::ParserLimits defaults = weir::proto::ParserLimits::for_engine(options);
    share.memory = _memory != 0 ? _memory / options.threads : defaults.memory;
    share.search_depth = defaults.search_depth;
    return share;
}

int ParserElement::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    const bool on_packets = !parent() && root_kind() == weir::EventKind::packet;
    return on_packets && reads_datagrams() ? 0 : require_stream(errh);
}

void ParserElement::add_handlers() {
    add_counter<&ParserCounters::messages>(*this, "count", _counters);
    add_counter<&ParserCounters::flows>(*this, "flows", _counters);
    add_counter<&ParserCounters::malformed>(*this, "malformed", _counters);
    add_counter<&ParserCounters::resumed>(*this, "resumed", _counters);
    add_counter<&ParserCounters::evictions>(*this, "evictions", _counters);
}

void ParserElement::declare(weir::Subscription &subscription) const {
    subscription.keeps_state = true;
    subscription.acts = true; // it labels flows, and a log may want its fields
    subscription.skips_plain_segments = true;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirParserElement)
