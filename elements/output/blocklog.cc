#include <click/config.h>
#include "blocklog.hh"
#include <algorithm>
#include "../base/support.hh"
#include "../base/eventdispatcher.hh"
#include "anomalylog.hh"
#include "output/eve/eve_anomalies.hh"
CLICK_DECLS

namespace weir::host {
namespace {

bool is_in_chain(const EventElement &element, ChainElement &member) {
    return element.dispatcher()->chain().front() == member.chain().front();
}

/// Whether a log is subscribed for every flow, and `matches` its subscription.
template <typename Matches>
bool has_log(const Element &any, const char *class_name, Matches matches) {
    const auto logs = elements_of<LogElement>(any, class_name);
    return std::any_of(logs.begin(), logs.end(), [&](LogElement *log) {
        const Subscription subscription = log->subscription();
        return subscription.subscribed && matches(*log, subscription);
    });
}

bool has_log_under(const EventElement &filter, uint32_t branch) {
    return has_log(filter, "LogElement", [&](const LogElement &log, const Subscription &own) {
        return log.parent() == &filter &&
               (own.branch == branch || own.branch == Subscription::every_branch);
    });
}

bool has_log_beside(EventElement &action) {
    if (action.parent())
        return has_log_under(*action.parent(), action.subscription().branch);
    return has_log(action, "LogElement", [&](const LogElement &log, const Subscription &own) {
        return !log.parent() && log.dispatcher() == action.dispatcher() &&
               own.events.meets(action.root_events());
    });
}

bool logs_every_anomaly(ChainElement &classifier) {
    return has_log(classifier, "AnomalyLog", [&](const LogElement &log, const Subscription &) {
        return !log.parent() && is_in_chain(log, classifier) && !log.dispatcher()->scope().accepts;
    });
}

} // namespace

std::unique_ptr<output::VerdictRecorder> BlockLog::recorder_for(EventElement &action,
                                                                const Options &options) {
    if (has_log_beside(action))
        return nullptr;
    return std::make_unique<output::VerdictRecorder>(make_writer(*action.dispatcher(), options),
                                                     to_std(action.name()), options.flows.capacity);
}

void BlockLog::complete(Plan &plan, ChainElement &classifier) {
    if (!classifier.chain_options().flows.forwarding)
        return;
    Subscription last;
    last.runs_last = last.stateless = true;

    if (!logs_every_anomaly(classifier)) {
        Subscription errors = last;
        errors.events = EventKind::error;
        errors.make = [this, &classifier](const Options &options) {
            return std::make_unique<output::AnomalyRecorder>(
                standard_error_writer(classifier, options), options.flows.capacity,
                output::AnomalyRecorder::Choice::blocked);
        };
        plan.add(plan.add(Scope{}), errors);
    }

    constexpr uint32_t alert_branch = 0;
    for (EventElement *rules : elements_of<EventElement>(classifier, "SnortRules")) {
        if (!rules->is_enabled() || !is_in_chain(*rules, classifier) ||
            has_log_under(*rules, alert_branch))
            continue;
        Subscription alerts = last;
        alerts.events = rules->root_events();
        alerts.branch = alert_branch;
        alerts.make = [this, rules](const Options &options) {
            return std::make_unique<output::VerdictRecorder>(
                make_writer(*rules->dispatcher(), options), to_std(rules->name()),
                options.flows.capacity);
        };
        plan.add(rules->node(), alerts);
    }
}

std::unique_ptr<output::AnomalyWriter> BlockLog::make_writer(ChainElement &member,
                                                             const Options &options) {
    for (AnomalyLog *log : elements_of<AnomalyLog>(member, "AnomalyLog"))
        if (is_in_chain(*log, member))
            return log->make_writer(options);
    return standard_error_writer(member, options);
}

std::unique_ptr<output::AnomalyWriter> BlockLog::standard_error_writer(ChainElement &member,
                                                                       const Options &options) {
    if (_logs.empty())
        _standard_error.open("/dev/stderr", output::log_kind, true);
    const int thread = threads_of(member)[options.thread];
    return std::make_unique<output::EveAnomalyWriter>(
        _logs.emplace_back(_standard_error.log().for_thread(thread)), 0);
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirBlockLog)
