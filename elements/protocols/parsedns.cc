#include <click/config.h>
#include "parsedns.hh"
CLICK_DECLS

int ParseDNS::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_parser(args).complete();
}

void ParseDNS::add_handlers() {
    ParserElement::add_handlers();
    weir::host::add_counter<&weir::proto::ParserCounters::pointer_limited>(*this, "pointer_limited",
                                                                           _counters);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ParseDNS)
