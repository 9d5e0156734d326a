// What follows from a match: flowbits, rates, verdicts and records.
#include <algorithm>

#include "engine/event/evidence.hh"
#include "detect/rules/detector.hh"

namespace weir::detect::rules {
namespace {

using State = Candidate::State;

/// Whether all the bytes that a match needed have gone to their receiver.
bool is_late(const Extent &extent, const Interpretations &interpretations) {
    const std::optional<Positions> &forwarded = interpretations.forwarded;
    return forwarded && extent.end[0] <= (*forwarded)[0] && extent.end[1] <= (*forwarded)[1];
}

} // namespace

bool Detector::bits_allow(const Rule &rule, const Event &event) const {
    if (rule.flowbits.empty())
        return true;
    const BitSet *bits = event.flow ? _bits.find(event.slot) : nullptr;
    return bits ? bits->satisfies(rule) : BitSet().satisfies(rule);
}

void Detector::take_effect(const Queued &queued, Round &round) {
    Candidate &candidate = *queued.candidate;
    const Rule &rule = index()[candidate.rule];
    const Event &event = round.context.event;
    if (!bits_allow(rule, event)) {
        if (!rule.fast) {
            candidate.state = State::failed;
        } else if (!queued.is_assumed) {
            // A later occurrence of the fast pattern may come after the bits have changed.
            ChainProgress *chains = candidate.progress.chains(queued.start, rule.chains.size());
            for (size_t at = 0; at < rule.chains.size(); ++at)
                if (rule.chains[at].fast)
                    chains[at].status = ChainProgress::Status::open;
            evaluate(candidate, round);
        }
        return;
    }

    candidate.state = State::fired;
    candidate.progress = {};
    const Rates::Verdict verdict = count(rule, rule.detection_filter, round.context);
    if (verdict == Rates::Verdict::uncounted)
        note_limit(candidate.rule, round);
    if (verdict != Rates::Verdict::admitted)
        return;
    if (rule.changes_bits && event.flow)
        _bits[event.slot].apply(rule);
    if (rule.action == Action::pass)
        round.match_state.passed |= !rule.silent;
    else if (!rule.silent)
        _fired.push_back(queued);
}

/// Records that a rule could not be decided, and so may have matched. If a match could lead to a
/// block, the flow must not pass. Otherwise an attacker could evade a rule by making it costly.
void Detector::note_limit(RuleId rule, Round &round) {
    ++_counters.limited;
    round.limited = true;
    round.limited_guard |= is_guard(rule) && bits_allow(index()[rule], round.context.event);
}

/// Acts on the rules that have fired in a round, and leaves a record of all else that it did.
void Detector::carry_out(Round &round) {
    Control &control = round.context.control;
    // A write is judged whole, like a packet in Snort, so its alerts come in the order of the rules.
    const Interpretations &interpretations = round.interpretations;
    if (round.round_plan.ends_write ||
        (interpretations.inner_is_write && interpretations.views[Interpretations::inner]))
        std::sort(_fired.begin(), _fired.end(), [](const Queued &a, const Queued &b) {
            return a.candidate->rule < b.candidate->rule;
        });
    if (round.match_state.passed)
        _counters.filtered += _fired.size();
    else
        for (const Queued &fired : _fired)
            act(fired, round);
    _fired.clear();

    if (round.has_blocked && !round.block_is_explained)
        control.report(Anomaly::denied_by_rule);
    if (round.limited_guard && !round.match_state.passed)
        control.report_uninspected(Anomaly::match_limit);
    else if (round.limited)
        control.report(Anomaly::match_limit);
}

Rates::Verdict Detector::count(const Rule &rule, const std::optional<Rate> &rate,
                               const MatchContext &context) {
    if (!rate)
        return Rates::Verdict::admitted;
    const Rates::Verdict verdict =
        _rates->admit(rule.signature, *rate, context.ends(), context.event.time, _thread);
    _counters.filtered += verdict == Rates::Verdict::held_back;
    return verdict;
}

/// Whether a suppression or a threshold holds back the alert. If the rate table is too full to
/// count the alert, it is raised.
bool Detector::is_silenced(const Rule &rule, const MatchContext &context) {
    for (const Suppression &suppression : rule.suppressions) {
        const Ends ends = context.ends();
        if (suppression.hosts->has(suppression.by_source ? ends.source : ends.destination)) {
            ++_counters.filtered;
            return true;
        }
    }
    return count(rule, rule.event_filter, context) == Rates::Verdict::held_back;
}

// As in Snort, thresholds and suppressions hold back the alert, but not the verdict.
void Detector::act(const Queued &queued, Round &round) {
    const Rule &rule = index()[queued.candidate->rule];
    const MatchContext &context = round.context;
    const bool blocks = _inline && rule.blocks();
    if (blocks) {
        const bool was_dropping = context.control.dropping();
        block(rule, context);
        round.has_blocked |= !was_dropping && context.control.dropping();
    }
    if (rule.action == Action::silent_drop || is_silenced(rule, context))
        return;

    Event alert = context.event;
    alert.direction = context.direction;
    alert.signature = &rule.signature;
    alert.match_end = queued.match.extent.stream_end();
    auto &evidence = context.control.arena().make<Evidence>();
    evidence.is_late = is_late(queued.match.extent, round.interpretations);
    alert.detail = &evidence;
    round.block_is_explained |= blocks && !evidence.is_late;
    if (context.is_outer()) { // the record names the addresses that the rule matched
        alert.flow = nullptr;
        alert.packet = context.packet;
    }
    _counters.alerts += rule.action != Action::log;
    context.control.raise_on(rule.action == Action::log ? log_branch : alert_branch, alert);
}

void Detector::block(const Rule &rule, const MatchContext &context) {
    ++_counters.blocked;
    const Flow *flow = context.event.flow;
    const bool is_tcp = flow && flow->key.protocol == protocol::tcp;
    if (is_tcp && rule.action == Action::reject)
        context.control.reset_flow();
    // Snort keeps sessions only for TCP and UDP.
    if (is_tcp || (flow && flow->key.protocol == protocol::udp))
        context.control.block_flow();
    else
        context.control.drop_packet();
}

} // namespace weir::detect::rules
