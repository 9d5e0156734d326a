#include <click/config.h>
#include "protocollog.hh"
#include "base/text_file.hh"
#include "output/eve/eve_transactions.hh"
#include "weir/protocol.hh"
CLICK_DECLS

int ProtocolLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    String omitted;
    Args args(conf, this, errh);
    if (read_log(args)
            .read("SEED", _seed)
            .read("PASSWORDS", _logs_passwords)
            .read("OMIT", StringArg(), omitted)
            .complete() < 0)
        return -1;
    for (const std::string &name : weir::words_in(weir::host::to_std(omitted))) {
        const size_t dot = name.find('.');
        const weir::Protocol *protocol = weir::find_protocol(name.substr(0, dot));
        const weir::FieldSpec *field =
            protocol ? protocol->find_field(name.substr(dot + 1)) : nullptr;
        if (!field)
            return errh->error("OMIT: '%s' is no field of a protocol, as 'tls.ja4' is",
                               name.c_str());
        _omitted.push_back(field);
    }
    return 0;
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
        _logs_passwords ? weir::output::Passwords::logged : weir::output::Passwords::hidden,
        _omitted);
}

void ProtocolLog::declare(weir::Subscription &subscription) const {
    if (subscription.branch == weir::Subscription::every_branch)
        subscription.branch = parent()->logged_branch().value_or(subscription.branch);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ProtocolLog)
