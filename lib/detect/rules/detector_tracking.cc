// Carries rules through a message that is longer than its windows.
//
// A rule becomes a candidate when its fast pattern shows, which may be long after its other contents
// have left the window. So the scan looks for those contents too, as triggers. Just before bytes
// leave, each rule whose trigger they held notes its progress. A short message never comes to that.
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

void Detector::collect_triggers(Inquiry &inquiry, Bytes bytes) {
    for (const Scanner::Hit &hit : _scanner.scan(inquiry.group->late_triggers, bytes))
        inquiry.note_trigger(hit.users);
}

void Detector::track(Inquiry &inquiry, const Readings &readings, Lead lead,
                     const Occasion &occasion) {
    const RuleGroup &group = *inquiry.group;
    list_candidates(inquiry);
    const auto add = [&](RuleId rule) {
        const auto place = inquiry.find_tracked(rule);
        if ((place == inquiry.tracked.end() || place->rule != rule) &&
            _listed[rule].collection != _collection && admits(index()[rule], occasion))
            inquiry.tracked.insert(place, {rule});
    };
    if (!std::exchange(inquiry.is_tracking, true)) {
        std::for_each(group.with_placed_chains.begin(), group.with_placed_chains.end(), add);
        if (_inline)
            std::for_each(group.with_costly_chains.begin(), group.with_costly_chains.end(), add);
    }

    for (const std::vector<LiteralSet::User> *users : inquiry.triggered)
        for (const LiteralSet::User &user : *users) {
            if (!user.is_trigger())
                continue;
            uint64_t &triggers = _listed[user.rule].triggers;
            if (triggers == 0)
                _triggered.push_back(user.rule);
            triggers |= trigger_bit(user.step);
        }
    inquiry.triggered.clear();
    for (const RuleId rule : _triggered)
        if (starts_chain(index()[rule], _listed[rule].triggers))
            add(rule);

    inquiry.tracked_footprint = inquiry.tracked.capacity() * sizeof(TrackedRule);
    for (TrackedRule &tracked : inquiry.tracked) {
        advance_tracked(tracked, inquiry, readings, lead);
        inquiry.tracked_footprint += tracked.progress.footprint();
    }
    for (const RuleId rule : _triggered)
        _listed[rule].triggers = 0;
    _triggered.clear();
}

void Detector::advance_tracked(TrackedRule &tracked, Inquiry &inquiry, const Readings &readings,
                               Lead lead) {
    const Rule &rule = index()[tracked.rule];
    Progress &progress = tracked.progress;
    const Matcher::Scope scope =
        is_guard(tracked.rule) ? Matcher::Scope::tracked_and_costly : Matcher::Scope::tracked;
    for (const auto start : {Readings::turn, Readings::inner}) {
        if (progress.has_failed(start) || !reads_from(start, rule, readings))
            continue;

        const Match match = advance({rule, *readings.views[start], lead, scope,
                                     _listed[tracked.rule].triggers, is_guard(tracked.rule)},
                                    progress, start, budget_of(tracked.rule, inquiry));
        if (match.outcome == Match::Outcome::no)
            progress.fail(start, rule.chains.size(), match.failed_in_body);
    }
}

bool Detector::retire(Inquiry &inquiry, Source window) const {
    const auto retires = [&](Candidate &candidate) {
        const Rule &rule = index()[candidate.rule];
        Progress &progress = candidate.progress;
        if (window == Source::wire) // the earlier turns are leaving it
            for (const auto start : {Readings::earlier, Readings::lines})
                progress.restart(start, rule.chains.size());
        if (candidate.state == State::fired || !rule.fast || candidate.lead.source != window)
            return false;
        const bool stays_in_view = std::exchange(candidate.next_lead, {}).has_value();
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
            inquiry.tracked.insert(inquiry.find_tracked(candidate.rule),
                                   {candidate.rule, std::move(progress)});
        return true;
    };

    std::vector<Candidate> &candidates = inquiry.candidates;
    size_t kept = 0;
    for (Candidate &candidate : candidates)
        if (!retires(candidate))
            std::swap(candidates[kept++], candidate);
    const bool any = kept != candidates.size();
    candidates.erase(candidates.begin() + static_cast<ptrdiff_t>(kept), candidates.end());
    inquiry.active = std::any_of(candidates.begin(), candidates.end(),
                                 [](const Candidate &one) { return one.state == State::pending; });
    return any;
}

uint64_t Detector::first_needed(Inquiry &inquiry, Source window) const {
    uint64_t first = UINT64_MAX;
    const auto note = [&](const Chain &, const ChainProgress &progress) {
        if (progress.status == Status::open && progress.is_busy)
            first = std::min(first, progress.needed[static_cast<size_t>(window)]);
    };
    for (Candidate &candidate : inquiry.candidates)
        if (candidate.state == State::pending)
            candidate.progress.for_each(index()[candidate.rule].chains, note);
    for (TrackedRule &tracked : inquiry.tracked)
        tracked.progress.for_each(index()[tracked.rule].chains, note);
    return first;
}

void Detector::restart_body(Inquiry &inquiry) const {
    for (Candidate &candidate : inquiry.candidates)
        if (candidate.state != State::fired) {
            candidate.progress.restart_body(index()[candidate.rule].chains);
            candidate.state = State::pending;
            inquiry.active = true;
        }
    for (TrackedRule &tracked : inquiry.tracked)
        tracked.progress.restart_body(index()[tracked.rule].chains);
}

void Detector::start_write(Inquiry &inquiry, uint64_t position) const {
    std::vector<Candidate> &candidates = inquiry.candidates;
    // A rule that has fired comes back with the next occurrence of its fast pattern.
    const auto awaits_fast_pattern = [&](const Candidate &candidate) {
        return candidate.state == State::fired && index()[candidate.rule].fast;
    };
    candidates.erase(std::remove_if(candidates.begin(), candidates.end(), awaits_fast_pattern),
                     candidates.end());

    for (Candidate &candidate : candidates) {
        const Rule &rule = index()[candidate.rule];
        if (candidate.state == State::fired) {
            candidate.lead = {Source::wire, position};
            if (rule.placed)
                candidate.progress.fail(Readings::turn, rule.chains.size());
        } else if (!rule.placed) {
            continue;
        }
        candidate.progress.restart(Readings::inner, rule.chains.size());
        candidate.state = State::pending;
        inquiry.active = true;
    }
    for (TrackedRule &tracked : inquiry.tracked)
        tracked.progress.restart(Readings::inner, index()[tracked.rule].chains.size());
    inquiry.passed = false;
}

} // namespace weir::detect::rules
