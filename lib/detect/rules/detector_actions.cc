// What follows from a match: flowbits, rates, verdicts and records.
#include <algorithm>

#include "detect/rules/detector.hh"

namespace weir::detect::rules {
namespace {

using State = Candidate::State;

/// Whether all the bytes that a match needed have gone to their receiver.
bool is_late(const Extent &extent, const Interpretations &interpretations) {
    const std::optional<Positions> &forwarded = interpretations.forwarded;
    return forwarded && extent.end[0] <= (*forwarded)[0] && extent.end[1] <= (*forwarded)[1];
}

/// Makes the changes of a rule's `dataset` options. Returns false if a set was full.
bool change_sets(const Rule &rule, const ChainProgress *chains, const Views &views) {
    bool has_room = true;
    for (size_t chain = 0; chain < rule.chains.size(); ++chain) {
        for (const size_t at : rule.chains[chain].steps) {
            const Step &step = rule.steps[at];
            const auto *lookup = std::get_if<Lookup>(&step.test);
            if (!lookup || lookup->change == Lookup::Change::none)
                continue;
            const size_t number = step.value_group != 0 ? chains[chain].value : 0;
            const std::string_view value = views.of(step.buffer, number).bytes.text();
            if (lookup->change == Lookup::Change::remove)
                lookup->set->remove(value);
            else if (lookup->set->fits(value))
                has_room &= lookup->set->add(value);
        }
    }
    return has_room;
}

/// The bytes around a match, most of which precede its end.
Bytes excerpt_of(const Views &views, const Extent &extent) {
    const View &raw = views[Buffer::raw];
    const bool is_in_body = raw.source == Source::head || raw.bytes.empty();
    const View &view = is_in_body ? views[Buffer::sent_file] : raw;
    constexpr auto size = static_cast<int64_t>(Evidence::max_payload);
    const uint64_t position = extent.end[is_in_body];
    const int64_t wanted_end = position == 0 ? view.end() : view.offset_of(position) + size / 4;
    const int64_t end = std::min(view.end(), std::max(wanted_end, view.begin() + size));
    return view.between(end - size, end);
}

} // namespace

bool Detector::bits_allow(const Rule &rule, const MatchContext &context) const {
    static const FlowVariables none;
    const Event &event = context.event;
    return std::all_of(
        rule.state_options.begin(), rule.state_options.end(), [&](const StateOption &option) {
            if (!option.is_test())
                return true;
            if (option.is_of_hosts())
                return _hosts->bits.passes(option, context.ends(), event.time);
            const FlowVariables *variables = event.flow ? _variables.find(event.slot) : nullptr;
            return (variables ? *variables : none).passes(option);
        });
}

/// Returns false if the table of hosts was full.
bool Detector::change_state(const Rule &rule, const MatchContext &context) {
    bool has_room = true;
    for (const StateOption &option : rule.state_options) {
        if (option.is_test())
            continue;
        if (option.is_of_hosts())
            has_room &= _hosts->bits.apply(option, context.ends(), context.event.time);
        else if (context.event.flow)
            _variables[context.event.slot].apply(option);
    }
    return has_room;
}

void Detector::take_effect(const Queued &queued, Round &round) {
    Candidate &candidate = *queued.candidate;
    const Rule &rule = index()[candidate.rule];
    const MatchContext &context = round.context;
    const Event &event = context.event;
    // The match waits until a parser has confirmed the rule's protocol.
    if (rule.header.named_protocols() != 0 && !rule.reads_parser &&
        !covers(rule.header, context, true))
        return;
    if (!bits_allow(rule, context)) {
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
    Progress progress = std::exchange(candidate.progress, {});
    const Rates::Verdict verdict = count(rule, rule.detection_filter, round.context);
    if (verdict == Rates::Verdict::uncounted)
        note_limit(candidate.rule, round);
    if (verdict != Rates::Verdict::admitted)
        return;
    if (rule.changes_bits && !change_state(rule, context))
        note_limit(candidate.rule, round);
    if (rule.changes_sets && !change_sets(rule, progress.chains(queued.start, rule.chains.size()),
                                          *round.interpretations.views[queued.start]))
        note_limit(candidate.rule, round);
    if (rule.bypasses)
        context.control.ignore_flow();
    if (rule.action == Action::pass)
        round.match_state.passed |= !rule.silent;
    // A segment may lie outside its stream, so only the stream's own match passes the flow.
    const bool is_in_lone_segment = !rule.per_packet && context.packet && !context.parser &&
                                    context.packet->key.protocol == protocol::tcp;
    if (rule.passes_flow && event.flow && !is_in_lone_segment) {
        _has_passed_flows = _passed_flows[event.slot] = true;
        context.control.mark_action(FlowAction::pass);
    }
    if (rule.action == Action::pass ? rule.alerts_on_pass : !rule.silent)
        _fired.push_back(queued);
}

/// Records that a rule could not be decided, and so may have matched. If a match could lead to a
/// block, the flow must not pass. Otherwise an attacker could evade a rule by making it costly.
void Detector::note_limit(RuleId rule, Round &round) {
    ++_counters.limited;
    round.limited = true;
    round.limited_guard |= is_guard(rule) && bits_allow(index()[rule], round.context);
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
    round.match_state.passed |= has_passed(round.context.event);
    for (const Queued &fired : _fired) {
        if (round.match_state.passed && index()[fired.candidate->rule].action != Action::pass)
            ++_counters.filtered;
        else
            act(fired, round);
    }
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
        _hosts->rates.admit(rule.signature, *rate, context.ends(), context.event.time, _thread);
    _counters.filtered += verdict == Rates::Verdict::held_back;
    return verdict;
}

/// Whether a suppression or a threshold holds back the alert. If the rate table is too full to
/// count the alert, it is raised.
bool Detector::is_silenced(const Rule &rule, const MatchContext &context) {
    for (const Suppression &suppression : rule.suppressions) {
        if (suppression.covers(context.ends())) {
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
    if (rule.action == Action::silent_drop || rule.is_quiet || is_silenced(rule, context))
        return;
    if (rule.tag && !_hosts->tags.add(*rule.tag, context.ends(), context.event.time))
        round.limited = true;

    Event alert = context.event;
    alert.direction = context.direction;
    alert.signature = &rule.signature;
    alert.match_end = queued.match.extent.stream_end();
    const Evidence &evidence = evidence_for(queued, round);
    alert.detail = &evidence;
    round.block_is_explained |= blocks && !evidence.is_late;
    if (context.is_outer()) { // the record names the addresses that the rule matched
        alert.flow = nullptr;
        alert.packet = context.packet;
    }
    _counters.alerts += rule.action != Action::log;
    context.control.raise_on(rule.action == Action::log ? log_branch : alert_branch, alert);
}

const Evidence &Detector::evidence_for(const Queued &queued, const Round &round) const {
    const MatchContext &context = round.context;
    Arena &arena = context.control.arena();
    auto &evidence = arena.make<Evidence>();
    evidence.is_late = is_late(queued.match.extent, round.interpretations);
    evidence.is_of_stream = context.packet == nullptr;
    evidence.payload =
        arena.copy(excerpt_of(*round.interpretations.views[queued.start], queued.match.extent));
    evidence.transaction = context.evidence;
    if (!evidence.transaction && context.event.flow && !context.is_outer()) {
        const AppLayer &layer = _client.layer();
        const uint32_t slot = context.event.slot;
        evidence.transaction = layer.current_transaction(
            slot, context.parser ? 1U << *context.parser : layer.spoken_in(slot).confirmed,
            context.direction, arena);
    }
    if (context.file_name)
        evidence.transaction = &file_transaction(*context.file_name, evidence.transaction, arena);
    return evidence;
}

void Detector::check_tags(const MatchContext &context) {
    const Event &event = context.event;
    if (!_hosts->tags.may_have_any(event.time) ||
        !_hosts->tags.take(context.ends(), event.packet->frame_bytes, event.time))
        return;
    // Snort logs tagged packets under these numbers.
    static const Signature signature{2, 1, 1, 3, "Tagged packet", ""};
    Event tagged = event;
    tagged.signature = &signature;
    tagged.match_end = no_offset;
    context.control.raise_on(tagged_branch, tagged);
}

void Detector::block(const Rule &rule, const MatchContext &context) {
    ++_counters.blocked;
    const Flow *flow = context.event.flow;
    const bool is_tcp = flow && flow->key.protocol == protocol::tcp;
    if (is_tcp && rule.action == Action::reject)
        context.control.reset_flow();
    // Snort keeps sessions only for TCP and UDP. A rule that is evaluated once stands for every packet.
    if (is_tcp || (flow && (flow->key.protocol == protocol::udp || rule.once != Rule::Once::no)))
        context.control.block_flow();
    else
        context.control.drop_packet();
}

} // namespace weir::detect::rules
