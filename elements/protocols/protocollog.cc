#include <click/config.h>
#include "protocollog.hh"
#include "proto/eve_protocols.hh"
#include "parserelement.hh"
CLICK_DECLS

namespace {

const ParserElement *as_parser(EventElement &filter) {
    return static_cast<ParserElement *>(filter.cast("ParserElement"));
}

} // namespace

int ProtocolLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_log(args).complete();
}

int ProtocolLog::initialize(ErrorHandler *errh) {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): the log's own follows the check
    if (EventElement::initialize(errh) < 0)
        return -1;
    // Before the file is opened, which empties it.
    for (EventElement *above = parent(); above; above = above->parent())
        if (as_parser(*above))
            return LogElement::initialize(errh);
    return errh->error("'%s' carries no message; name a ParseHTTP, ParseTLS or ParseDNS",
                       event_name().c_str());
}

std::unique_ptr<weir::Subscriber> ProtocolLog::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::proto::EveProtocolWriter>(log(options));
}

void ProtocolLog::declare(weir::Subscription &subscription) const {
    const ParserElement *parser = as_parser(*parent());
    if (parser && subscription.branch == weir::Subscription::every_branch)
        subscription.branch = parser->logged_branch();
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ProtocolLog)
