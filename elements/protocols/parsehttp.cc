#include <click/config.h>
#include "parsehttp.hh"
CLICK_DECLS

int ParseHTTP::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    if (read_parser(args)
            .read("HEAD_SIZE", weir::host::SizeArg(), _settings.head_size)
            .read("INFLATE_SIZE", weir::host::SizeArg(), _settings.inflate_size)
            .read("INFLATE_RATIO", _settings.inflate_ratio)
            .complete() < 0)
        return -1;
    if (_settings.head_size < 64 || _settings.head_size > 16 * weir::mebibyte)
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

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ParseHTTP)
