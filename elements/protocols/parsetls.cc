#include <click/config.h>
#include "parsetls.hh"
CLICK_DECLS

int ParseTLS::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_parser(args).complete();
}

void ParseTLS::add_handlers() {
    ParserElement::add_handlers();
    weir::host::add_counter<&weir::proto::ParserCounters::oversized>(*this, "oversized", _counters);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ParseTLS)
