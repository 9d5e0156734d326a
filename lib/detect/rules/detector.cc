#include "detect/rules/detector.hh"

#include <algorithm>
#include <tuple>
#include <utility>

namespace weir::detect::rules {
namespace {

using Outcome = Match::Outcome;
using State = Candidate::State;

constexpr Interpretations::Start all_starts[] = {Interpretations::turn, Interpretations::inner,
                                                 Interpretations::earlier, Interpretations::lines};

bool is_pending(const Candidate &candidate) {
    return candidate.state == State::pending;
}

/// Whether the rule's evaluation may be put off. A rule with flowbits cannot wait, because bits
/// must be tested and changed in the order of the matches.
bool can_wait(const Rule &rule) {
    return !rule.blocks() && rule.action != Action::pass && rule.state_options.empty();
}

bool goes_first(const Rule &rule, RoundPlan::Rules rules) {
    return (rule.changes_bits && rules != RoundPlan::Rules::passing) ||
           (rule.action == Action::pass && rules >= RoundPlan::Rules::leading);
}

} // namespace

Detector::Detector(std::shared_ptr<const RuleIndex> index, std::shared_ptr<HostState> hosts,
                   const LayerClient &client, const Options &options, const RuleLimits &limits,
                   RuleCounters &counters)
    : _index(std::move(index)), _hosts(std::move(hosts)), _client(client), _scanner(*_index),
      _variables(options.flows.capacity), _passed_flows(options.flows.capacity),
      _inline(options.flows.forwarding), _thread(options.thread),
      _budgets(limits.match_limit, limits.work_per_byte), _counters(counters),
      _candidate_index(_index->set().rules.size()) {}

void Detector::adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner) {
    _candidate_index.resize(index->set().rules.size());
    _index = std::move(index);
    _scanner = std::move(scanner);
    ++_generation;
}

void Detector::renew(MatchState &match_state, const RuleGroup &group) const {
    std::vector<Candidate> fired;
    for (const Candidate &old : match_state.candidates)
        if (const std::optional<RuleId> rule = index().find(old.sid);
            rule && old.state == State::fired)
            fired.push_back({*rule, old.sid, {}, {}, State::fired});
    match_state.candidates = std::move(fired);
    match_state.triggered.clear();
    match_state.restart();
    match_state.group = &group;
    match_state.generation = _generation;
}

void Detector::begin(MatchState &match_state, const MatchContext &context) const {
    match_state.charge_round(0);
    match_state.budgets.fill(_budgets.first());
    add_unfiltered(match_state, *match_state.group, context);
}

void Detector::add_unfiltered(MatchState &match_state, const RuleGroup &group,
                              const MatchContext &context) const {
    std::vector<Candidate> &candidates = match_state.candidates;
    const size_t known = candidates.size();
    const auto add = [&](RuleId rule) {
        const auto is_same = [&](const Candidate &candidate) { return candidate.rule == rule; };
        if (admits(index()[rule], context) &&
            std::none_of(candidates.begin(), candidates.begin() + known, is_same))
            candidates.push_back({rule, index()[rule].signature.id});
    };
    std::for_each(group.unfiltered.begin(), group.unfiltered.end(), add);
    if (!group.by_source.empty() || !group.by_destination.empty()) {
        const Ends ends = context.ends();
        group.by_source.for_each_rule(ends.source, add);
        group.by_destination.for_each_rule(ends.destination, add);
    }
    match_state.active = !candidates.empty();
}

void Detector::read_head(MatchState &match_state, Head &head, const FieldSource &source,
                         const MatchContext &context) {
    const RuleGroup &group = *match_state.group;
    head.assign(source, group.fields, index().set().buffers, _transform_scratch);
    check_transforms(group, context);
    collect(match_state, head, context);
}

void Detector::check_transforms(const RuleGroup &group, const MatchContext &context) {
    if (!std::exchange(_transform_scratch.has_reached_limit, false))
        return;
    ++_counters.limited;
    report_limit(Anomaly::match_limit, group, context);
}

void Detector::list_candidates(const MatchState &match_state) {
    ++_collect_count;
    for (size_t place = 0; place < match_state.candidates.size(); ++place)
        _candidate_index[match_state.candidates[place].rule] = {_collect_count, place, 0};
}

void Detector::collect(MatchState &match_state, const RuleGroup::Literals &literals,
                       const View &view, const MatchContext &context, uint64_t old, bool stays) {
    add_candidates(match_state, _scanner.scan(literals, view.bytes), view, context, old, stays);
}

void Detector::collect(MatchState &match_state, const Head &head, const MatchContext &context) {
    const RuleGroup &group = *match_state.group;
    auto literals = group.field_literals.begin();
    for (const Head::Value &value : head.values()) {
        const View view{head.bytes_of(value), 0, 0, Edge::closed, Source::head};
        while (literals != group.field_literals.end() && literals->first < value.buffer)
            ++literals;
        if (value.buffer == Buffer::raw)
            collect(match_state, group.literals, view, context);
        else if (literals != group.field_literals.end() && literals->first == value.buffer)
            add_candidates(match_state, _scanner.scan_field(*literals->second, view.bytes), view,
                           context, 0, false);
    }
}

void Detector::add_candidates(MatchState &match_state, const std::vector<Scanner::Hit> &hits,
                              const View &view, const MatchContext &context, uint64_t old,
                              bool stays) {
    if (hits.empty())
        return;

    std::vector<Candidate> &candidates = match_state.candidates;
    list_candidates(match_state);
    for (const Scanner::Hit &hit : hits)
        for (const LiteralSet::User &user : *hit.users) {
            if (user.is_trigger()) {
                match_state.note_trigger(hit.users);
                continue;
            }
            const uint64_t end = std::max(view.at + hit.end, old + 1);
            const SearchStart search_start{view.source, end - std::min<uint64_t>(end, user.reach)};
            CandidateIndex &indexed = _candidate_index[user.rule];
            if (indexed.collect_count != _collect_count) {
                const Rule &rule = index()[user.rule];
                if (!admits(rule, context))
                    continue;
                indexed = {_collect_count, candidates.size(), 0};
                candidates.push_back({user.rule, rule.signature.id, search_start});
                match_state.active = true;
                if (const auto tracked = match_state.find_tracked(user.rule);
                    tracked != match_state.tracked.end() && tracked->rule == user.rule) {
                    candidates.back().progress = std::move(tracked->progress);
                    match_state.tracked.erase(tracked);
                }
            }
            if (Candidate &candidate = candidates[indexed.place];
                stays && !candidate.next_search_start &&
                candidate.search_start.source == search_start.source)
                candidate.next_search_start = search_start.from;
        }
}

bool Detector::may_block(const MatchState &match_state) const {
    return _inline && std::any_of(match_state.candidates.begin(), match_state.candidates.end(),
                                  [&](const Candidate &candidate) {
                                      return candidate.state == State::pending &&
                                             index()[candidate.rule].blocks();
                                  });
}

bool Detector::decide(MatchState &match_state, const Interpretations &interpretations,
                      const RoundPlan &round_plan, const MatchContext &context) {
    Round round{match_state, interpretations, round_plan, context};
    const bool only_first = round_plan.rules >= RoundPlan::Rules::leading;
    for (Candidate &candidate : match_state.candidates) {
        const Rule &rule = index()[candidate.rule];
        if (candidate.state == State::pending && goes_first(rule, round_plan.rules) &&
            (!only_first || bits_allow(rule, context)))
            evaluate(candidate, round);
    }
    // Rules whose flowbit tests fail now are skipped, unless the bits may be about to change. In
    // that case they are evaluated, so that a later change cannot make them fire on bytes that came
    // before it.
    const bool only_bits = round_plan.rules == RoundPlan::Rules::with_flowbits;
    const bool bits_may_change = !_queue.empty() || only_bits || round_plan.catches_up;
    for (Candidate &candidate : match_state.candidates) {
        const Rule &rule = index()[candidate.rule];
        if (candidate.state != State::pending || rule.changes_bits || only_first ||
            (only_bits && rule.state_options.empty()))
            continue;
        candidate.may_carry = false;
        if (round_plan.rules == RoundPlan::Rules::urgent && can_wait(rule))
            round.waiting = true;
        else if (bits_may_change || bits_allow(rule, context))
            evaluate(candidate, round);
    }

    while (!_queue.empty()) {
        std::pop_heap(_queue.begin(), _queue.end(),
                      [&](const Queued &a, const Queued &b) { return comes_later(a, b); });
        const Queued next = _queue.back();
        _queue.pop_back();
        take_effect(next, round);
    }
    carry_out(round);

    size_t pending = 0;
    match_state.candidates_footprint = 0;
    for (const Candidate &candidate : match_state.candidates) {
        pending += is_pending(candidate);
        match_state.candidates_footprint += candidate.progress.footprint();
    }
    match_state.active = pending != 0;
    if (round_plan.rules == RoundPlan::Rules::all)
        match_state.charge_round(pending);
    return round.waiting;
}

void Detector::evaluate(Candidate &candidate, Round &round) {
    const Rule &rule = index()[candidate.rule];
    const Queued best = best_match(candidate, round);
    const Outcome outcome = best.match.outcome;
    candidate.may_carry = outcome == Outcome::not_yet && rule.monotone && rule.fast;
    if (outcome == Outcome::yes) {
        _queue.push_back(best);
        std::push_heap(_queue.begin(), _queue.end(),
                       [&](const Queued &a, const Queued &b) { return comes_later(a, b); });
    } else if (outcome == Outcome::provisional) {
        round.waiting = true;
    } else if (outcome == Outcome::no) {
        candidate.state = State::failed;
    } else if (outcome == Outcome::over_limit) {
        candidate.state = State::failed;
        for (const auto start : all_starts)
            candidate.progress.fail(start, rule.chains.size(), true);
        note_limit(candidate.rule, round);
    }
}

/// Whether the interpretation `start` exists, and could give this rule a match that reading from
/// the start of the turn would not.
bool Detector::reads_from(Interpretations::Start start, const Rule &rule,
                          const Interpretations &interpretations) {
    return interpretations.views[start] &&
           (start != Interpretations::inner || !interpretations.inner_is_write ||
            rule.position_dependent);
}

/// Evaluates the rule in each interpretation, and returns the most certain outcome. Of equal
/// outcomes it takes the one decided earliest in the stream, which is the one that would be found
/// however the stream was segmented.
Detector::Queued Detector::best_match(Candidate &candidate, const Round &round) {
    const Rule &rule = index()[candidate.rule];
    const Interpretations &interpretations = round.interpretations;
    // Earlier turns have been inspected already, so a match is new only if it extends into this
    // turn.
    const uint64_t turn_start = (*interpretations.views[Interpretations::turn])[Buffer::raw].at;
    const bool may_span_turns =
        candidate.search_start.source == Source::wire &&
        ((rule.fast && candidate.search_start.from < turn_start) ||
         (rule.monotone && !rule.position_dependent && (rule.has_regex || rule.steps.size() > 1)));

    Queued best{{}, &candidate};
    for (const auto start : all_starts) {
        if (!reads_from(start, rule, interpretations) || candidate.progress.has_failed(start) ||
            (start == Interpretations::earlier && !may_span_turns) ||
            (start == Interpretations::lines && !(rule.spans_lines && is_guard(candidate.rule))))
            continue;
        const Queued found = match_from(start, candidate, round);
        const Match &match = found.match;
        const bool is_old = (start == Interpretations::lines ||
                             (start == Interpretations::earlier && !rule.fast)) &&
                            match.outcome == Outcome::yes && match.extent.end[0] <= turn_start;
        if (match.outcome == Outcome::no || is_old)
            candidate.progress.fail(start, rule.chains.size(), match.failed_in_body);
        else if (std::tie(match.outcome, best.match.extent.decided_at) >
                 std::tie(best.match.outcome, match.extent.decided_at))
            best = found;
    }
    return best;
}

Detector::Queued Detector::match_from(Interpretations::Start start, Candidate &candidate,
                                      const Round &round) {
    ++_counters.candidates;
    const Rule &rule = index()[candidate.rule];
    const RoundPlan &round_plan = round.round_plan;
    const Matcher::Request request{rule,
                                   *round.interpretations.views[start],
                                   candidate.search_start,
                                   round_plan.catches_up ? Matcher::Scope::all
                                                         : Matcher::Scope::needed,
                                   0,
                                   is_guard(candidate.rule),
                                   payload_of(rule, round.context)};
    Budget &budget = budget_of(candidate.rule, round.match_state);
    const Match match = advance(request, candidate.progress, start, budget);
    if (match.outcome != Outcome::provisional)
        return {match, &candidate, start};

    const ChainProgress *chains = candidate.progress.chains(start, rule.chains.size());
    const Interpretations::Start write = round.interpretations.views[Interpretations::inner]
                                             ? Interpretations::inner
                                             : Interpretations::turn;
    const Assumption assumption = round_plan.ends_write && rule.position_dependent && start == write
                                      ? Assumption::complete
                                  : rule.blocks() ? round_plan.for_blockers
                                                  : round_plan.for_others;
    if (assumption != Assumption::none)
        if (const Match assumed = _matcher.suppose(assumption, request, chains, budget);
            assumed.outcome > Outcome::provisional)
            return {assumed, &candidate, start, true};
    return {match, &candidate, start};
}

/// Most rules fail at their first evaluation, and then need no memory for their progress.
Match Detector::advance(const Matcher::Request &request, Progress &progress,
                        Interpretations::Start start, Budget &budget) {
    const size_t count = request.rule.chains.size();
    if (!progress.is_fresh())
        return _matcher.advance(request, progress.chains(start, count), budget);
    _trial.clear();
    _trial.resize(count);
    const Match match = _matcher.advance(request, _trial.data(), budget);
    if (match.outcome != Outcome::no)
        std::move(_trial.begin(), _trial.end(), progress.chains(start, count));
    return match;
}

/// Where two matches are decided by the same byte, one that changes bits goes first.
bool Detector::comes_later(const Queued &a, const Queued &b) const {
    const auto rank = [&](const Queued &queued) {
        const RuleId rule = queued.candidate->rule;
        return std::tuple(queued.match.extent.decided_at, !index()[rule].changes_bits, rule);
    };
    return rank(a) > rank(b);
}

} // namespace weir::detect::rules
