// Carries rules through a message that is longer than its windows.
//
// A rule becomes a candidate when its fast pattern occurs, which may be long after its other
// contents have left the window. So the scan also looks for those contents, which are called
// triggers. Just before the window slides, each rule whose trigger was found is advanced, and its
// progress is saved. A message that fits in one window needs none of this.
#include <algorithm>
#include <utility>

#include "detect/rules/detector.hh"

namespace weir::detect::rules {
namespace {

using State = Candidate::State;
using Status = ChainProgress::Status;
using Tracking = Chain::Tracking;

bool starts_chain(const Rule &rule, uint64_t triggers) {
    return std::any_of(rule.chains.begin(), rule.chains.end(), [&](const Chain &chain) {
        return chain.tracking == Tracking::triggered &&
               (trigger_bit(chain.steps.front()) & triggers) != 0;
    });
}

bool has_found_fast_content(const Rule &rule, Progress &progress) {
    bool found = false;
    progress.for_each(rule.chains, [&](const Chain &chain, const ChainProgress &its) {
        found |= chain.fast && (its.status > Status::open || its.is_past_fast);
    });
    return found;
}

} // namespace

void Detector::collect_triggers(MatchState &match_state, Bytes bytes) {
    for (const Scanner::Hit &hit : _scanner.scan(match_state.group->late_triggers, bytes))
        match_state.note_trigger(hit.users);
}

void Detector::track(MatchState &match_state, const Interpretations &interpretations,
                     SearchStart search_start, const MatchContext &context) {
    const RuleGroup &group = *match_state.group;
    list_candidates(match_state);
    const auto add = [&](RuleId rule) {
        const auto place = match_state.find_tracked(rule);
        if ((place == match_state.tracked.end() || place->rule != rule) &&
            _candidate_index[rule].collect_count != _collect_count &&
            admits(index()[rule], context))
            match_state.tracked.insert(place, {rule});
    };
    if (!std::exchange(match_state.is_tracking, true)) {
        std::for_each(group.with_placed_chains.begin(), group.with_placed_chains.end(), add);
        if (_inline)
            std::for_each(group.with_costly_chains.begin(), group.with_costly_chains.end(), add);
    }

    for (const std::vector<LiteralSet::User> *users : match_state.triggered)
        for (const LiteralSet::User &user : *users) {
            if (!user.is_trigger())
                continue;
            uint64_t &triggers = _candidate_index[user.rule].triggers;
            if (triggers == 0)
                _triggered.push_back(user.rule);
            triggers |= trigger_bit(user.step);
        }
    match_state.triggered.clear();
    for (const RuleId rule : _triggered)
        if (starts_chain(index()[rule], _candidate_index[rule].triggers))
            add(rule);

    match_state.tracked_footprint = match_state.tracked.capacity() * sizeof(TrackedRule);
    for (TrackedRule &tracked : match_state.tracked) {
        advance_tracked(tracked, match_state, interpretations, search_start, context);
        match_state.tracked_footprint += tracked.progress.footprint();
    }
    for (const RuleId rule : _triggered)
        _candidate_index[rule].triggers = 0;
    _triggered.clear();
}

void Detector::advance_tracked(TrackedRule &tracked, MatchState &match_state,
                               const Interpretations &interpretations, SearchStart search_start,
                               const MatchContext &context) {
    const Rule &rule = index()[tracked.rule];
    Progress &progress = tracked.progress;
    const Matcher::Scope scope =
        is_guard(tracked.rule) ? Matcher::Scope::tracked_and_costly : Matcher::Scope::tracked;
    for (const auto start : {Interpretations::turn, Interpretations::inner}) {
        if (progress.has_failed(start) || !reads_from(start, rule, interpretations))
            continue;

        const Match match = advance({rule, *interpretations.views[start], search_start, scope,
                                     _candidate_index[tracked.rule].triggers,
                                     is_guard(tracked.rule), payload_of(rule, context)},
                                    progress, start, budget_of(tracked.rule, match_state));
        if (match.outcome == Match::Outcome::no)
            progress.fail(start, rule.chains.size(), match.failed_in_body);
    }
}

bool Detector::retire(MatchState &match_state, Source window) const {
    const auto retires = [&](Candidate &candidate) {
        const Rule &rule = index()[candidate.rule];
        Progress &progress = candidate.progress;
        if (window == Source::wire) // the earlier turns are leaving the window
            for (const auto start : {Interpretations::earlier, Interpretations::lines})
                progress.restart(start, rule.chains.size());
        if (candidate.state == State::fired || !rule.fast ||
            candidate.search_start.source != window)
            return false;
        const bool stays_in_view = std::exchange(candidate.next_search_start, {}).has_value();
        if (candidate.state == State::pending &&
            (stays_in_view || has_found_fast_content(rule, progress)))
            return false;

        bool must_remember = candidate.state == State::failed;
        progress.for_each(rule.chains, [&](const Chain &chain, ChainProgress &its) {
            const bool is_tracked = chain.tracking == Tracking::costly
                                        ? is_guard(candidate.rule)
                                        : chain.tracking != Tracking::none;
            if (its.status == Status::open && !is_tracked)
                its = {};
            must_remember |= its.status != Status::fresh;
        });
        if (must_remember)
            match_state.tracked.insert(match_state.find_tracked(candidate.rule),
                                       {candidate.rule, std::move(progress)});
        return true;
    };

    std::vector<Candidate> &candidates = match_state.candidates;
    size_t kept = 0;
    for (Candidate &candidate : candidates)
        if (!retires(candidate))
            std::swap(candidates[kept++], candidate);
    const bool any = kept != candidates.size();
    candidates.erase(candidates.begin() + static_cast<ptrdiff_t>(kept), candidates.end());
    match_state.active =
        std::any_of(candidates.begin(), candidates.end(),
                    [](const Candidate &one) { return one.state == State::pending; });
    return any;
}

uint64_t Detector::first_needed(MatchState &match_state, Source window) const {
    uint64_t first = UINT64_MAX;
    const auto note = [&](const Chain &, const ChainProgress &progress) {
        if (progress.status == Status::open && progress.is_busy)
            first = std::min(first, progress.needed[static_cast<size_t>(window)]);
    };
    for (Candidate &candidate : match_state.candidates)
        if (candidate.state == State::pending)
            candidate.progress.for_each(index()[candidate.rule].chains, note);
    for (TrackedRule &tracked : match_state.tracked)
        tracked.progress.for_each(index()[tracked.rule].chains, note);
    return first;
}

void Detector::restart_body(MatchState &match_state) const {
    for (Candidate &candidate : match_state.candidates)
        if (candidate.state != State::fired) {
            candidate.progress.restart_body(index()[candidate.rule].chains);
            candidate.state = State::pending;
            match_state.active = true;
        }
    for (TrackedRule &tracked : match_state.tracked)
        tracked.progress.restart_body(index()[tracked.rule].chains);
}

void Detector::start_write(MatchState &match_state, uint64_t position) const {
    std::vector<Candidate> &candidates = match_state.candidates;
    // A rule that has fired comes back with the next occurrence of its fast pattern.
    const auto awaits_fast_pattern = [&](const Candidate &candidate) {
        return candidate.state == State::fired && index()[candidate.rule].fast;
    };
    candidates.erase(std::remove_if(candidates.begin(), candidates.end(), awaits_fast_pattern),
                     candidates.end());

    for (Candidate &candidate : candidates) {
        const Rule &rule = index()[candidate.rule];
        if (candidate.state == State::fired) {
            candidate.search_start = {Source::wire, position};
            if (rule.position_dependent)
                candidate.progress.fail(Interpretations::turn, rule.chains.size());
        } else if (!rule.position_dependent) {
            continue;
        }
        candidate.progress.restart(Interpretations::inner, rule.chains.size());
        candidate.state = State::pending;
        match_state.active = true;
    }
    for (TrackedRule &tracked : match_state.tracked)
        tracked.progress.restart(Interpretations::inner, index()[tracked.rule].chains.size());
    match_state.passed = false;
}

} // namespace weir::detect::rules
