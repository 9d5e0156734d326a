#include <click/config.h>
#include "parsedns.hh"
#include "proto/dns/filter.hh"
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

std::unique_ptr<weir::Subscriber> ParseDNS::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::proto::DnsFilter>(options.flows.capacity, limits(options),
                                                    _counters.add(), reads_tcp());
}

weir::EventSet ParseDNS::also_needs() const {
    return reads_tcp() ? weir::proto::DnsFilter::datagrams : weir::EventSet();
}

std::vector<std::string> ParseDNS::branches() const {
    return weir::proto::DnsFilter::branches();
}

std::vector<std::string> ParseDNS::fields() const {
    return weir::proto::DnsFilter::fields();
}

uint32_t ParseDNS::logged_branch() const {
    return weir::Subscription::every_branch;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ParseDNS)
