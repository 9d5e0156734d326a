#include <click/config.h>
#include "parsetls.hh"
#include "proto/tls/filter.hh"
CLICK_DECLS

int ParseTLS::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_parser(args).complete();
}

void ParseTLS::add_handlers() {
    ParserElement::add_handlers();
    weir::host::add_counter<&weir::proto::ParserCounters::oversized>(*this, "oversized", _counters);
}

std::unique_ptr<weir::Subscriber> ParseTLS::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::proto::TlsFilter>(options.flows.capacity, limits(options),
                                                    _counters.add());
}

weir::EventSet ParseTLS::also_needs() const {
    return weir::proto::TlsFilter::also_needs;
}

std::vector<std::string> ParseTLS::branches() const {
    return weir::proto::TlsFilter::branches();
}

std::vector<std::string> ParseTLS::fields() const {
    return weir::proto::TlsFilter::fields();
}

uint32_t ParseTLS::logged_branch() const {
    return weir::proto::TlsFilter::handshake;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ParseTLS)
