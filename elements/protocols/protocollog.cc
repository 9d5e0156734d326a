#include <click/config.h>
#include "protocollog.hh"
#include "output/eve/eve_transactions.hh"
CLICK_DECLS

int ProtocolLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_log(args).read("SEED", _seed).read("PASSWORDS", _logs_passwords).complete();
}

int ProtocolLog::initialize(ErrorHandler *errh) {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): the log's own follows the check
    if (EventElement::initialize(errh) < 0)
        return -1;
    // Check the event before `LogElement::initialize` opens the file.
    for (EventElement *above = parent(); above; above = above->parent())
        if (above->logged_branch())
            return LogElement::initialize(errh);
    return errh->error("'%s' carries no message; name a parser, such as ParseHTTP",
                       event_name().c_str());
}

std::unique_ptr<weir::Subscriber> ProtocolLog::make_subscriber(const weir::Options &options) {
    // An EventFilter under a parser's bare name passes on all of the parser's events.
    EventElement *first = this;
    while (first->parent()->passes_events_on())
        first = first->parent();
    const bool names_all = first->subscription().branch == weir::Subscription::every_branch;
    const bool only_logged = names_all && first->parent()->logged_branch();
    return std::make_unique<weir::output::EveTransactionWriter>(
        log(options), only_logged, _seed,
        _logs_passwords ? weir::output::Passwords::logged : weir::output::Passwords::hidden);
}

void ProtocolLog::declare(weir::Subscription &subscription) const {
    if (subscription.branch == weir::Subscription::every_branch)
        subscription.branch = parent()->logged_branch().value_or(subscription.branch);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ProtocolLog)
