#include <click/config.h>
#include "flowlog.hh"
#include "../base/support.hh"
#include "output/conn_log.hh"
#include "output/eve_flows.hh"
CLICK_DECLS

int FlowLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_log(args)
        .read("FORMAT", weir::host::ChoiceArg{{"eve", "zeek", "zeek_json"}}, _format)
        .read("SEED", _seed)
        .complete();
}

weir::EventSet FlowLog::also_needs() const {
    return _format == Format::eve ? weir::EventSet() : weir::ConnLogWriter::needs();
}

std::unique_ptr<weir::Subscriber> FlowLog::make_subscriber(const weir::Options &options) {
    if (_format == Format::eve)
        return std::make_unique<weir::EveFlowWriter>(log(), _seed);
    using Syntax = weir::ConnLogWriter::Syntax;
    return std::make_unique<weir::ConnLogWriter>(
        log(), _format == Format::zeek ? Syntax::tsv : Syntax::json,
        parent() ? weir::EventSet() : root_events(), options.flows.capacity);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FlowLog)
