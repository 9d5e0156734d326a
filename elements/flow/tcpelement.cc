#include <click/config.h>
#include "tcpelement.hh"
#include "../base/support.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::SizeArg;
using weir::host::SpanArg;

int TCPElement::configure(Vector<String> &conf, ErrorHandler *errh) {
    _options.memory = _options.history_memory = 0; // 0 makes `adjust` use a share of the cap
    return Args(conf, this, errh)
        .read("OVERLAP", ChoiceArg{{"first", "last"}}, _options.overlap)
        .read("VERIFY", _options.verify)
        .read("DEPTH", SizeArg(), _options.depth)
        .read("HOLD", SizeArg(), _options.hold)
        .read("HOLES", _options.holes)
        .read("MEMORY", SizeArg(), _options.memory)
        .read("HISTORY_MEMORY", SizeArg(), _options.history_memory)
        .read("REORDER_WAIT", SpanArg(), _options.reorder_wait)
        .read("ONE_SIDED_WAIT", SpanArg(), _options.one_sided_wait)
        .complete();
}

// The classifier has set the process's cap by now, since it comes first in the chain.
void TCPElement::adjust(weir::Options &options) const {
    options.enable_tcp(_options);
}

int TCPElement::initialize(ErrorHandler *errh) {
    if (ChainElement::initialize(errh) < 0)
        return -1;
    for (ChainElement *other : chain())
        if (other != this && (other->cast("TCPTracker") || other->cast("TCPReassembler")))
            return errh->error(
                "the chain already has '%s'; keep one, as TCPReassembler tracks state too",
                other->declaration().c_str());
    return 0;
}

void TCPElement::add_handlers() {
    add_engine_counter("stream_bytes", offsetof(weir::Counters, stream_bytes));
    add_engine_counter("gap_bytes", offsetof(weir::Counters, gap_bytes));
    add_engine_counter("retransmissions", offsetof(weir::Counters, retransmissions));
    add_engine_counter("held_memory", offsetof(weir::Counters, held_memory));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirTCPElement)
