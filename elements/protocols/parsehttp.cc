#include <click/config.h>
#include "parsehttp.hh"
#include "proto/http/filter.hh"
CLICK_DECLS

int ParseHTTP::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    if (read_parser(args)
            .read("HEAD_SIZE", weir::host::SizeArg(), _limits.head_size)
            .read("INFLATE_SIZE", weir::host::SizeArg(), _limits.inflate_size)
            .read("INFLATE_RATIO", _limits.inflate_ratio)
            .complete() < 0)
        return -1;
    if (_limits.head_size < 64 || _limits.head_size > 16 * weir::mebibyte)
        return errh->error("HEAD_SIZE must be from 64 bytes to 16MB");
    return 0;
}

void ParseHTTP::add_handlers() {
    ParserElement::add_handlers();
    weir::host::add_counter<&weir::proto::ParserCounters::oversized>(*this, "oversized", _counters);
    weir::host::add_counter<&weir::proto::ParserCounters::inflate_limited>(*this, "inflate_limited",
                                                                           _counters);
    weir::host::add_counter<&weir::proto::ParserCounters::pipeline_limited>(
        *this, "pipeline_limited", _counters);
    weir::host::add_counter<&weir::proto::ParserCounters::undecoded>(*this, "undecoded", _counters);
}

std::unique_ptr<weir::Subscriber> ParseHTTP::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::proto::HttpFilter>(options.flows.capacity, limits(options),
                                                     _counters.add());
}

weir::EventSet ParseHTTP::also_needs() const {
    return weir::proto::HttpFilter::also_needs;
}

std::vector<std::string> ParseHTTP::branches() const {
    return weir::proto::HttpFilter::branches();
}

std::vector<std::string> ParseHTTP::fields() const {
    return weir::proto::HttpFilter::fields();
}

uint32_t ParseHTTP::logged_branch() const {
    return weir::proto::HttpFilter::transaction;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ParseHTTP)
