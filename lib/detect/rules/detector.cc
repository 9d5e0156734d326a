#include "detect/rules/detector.hh"

#include <algorithm>
#include <tuple>
#include <utility>

#include "detect/rules/packet_fields.hh"

namespace weir::detect::rules {
namespace {

using Outcome = Match::Outcome;
using State = Candidate::State;

constexpr Readings::Start all_starts[] = {Readings::turn, Readings::inner, Readings::earlier,
                                          Readings::lines};

bool is_pending(const Candidate &candidate) {
    return candidate.state == State::pending;
}

/// One with flowbits cannot, since it must see them in the order of the matches.
bool can_wait(const Rule &rule) {
    return !rule.blocks() && rule.action != Action::pass && rule.flowbits.empty();
}

bool has_answered(const Flow &flow) {
    if (!flow.tracked)
        return flow.phase != Phase::fresh;
    const uint8_t client = flow.tcp[to_server].flags;
    const uint8_t server = flow.tcp[to_client].flags;
    return (client & server & tcp_flag::ack) != 0;
}

/// The receiver of TCP data reads it whether or not the chain saw the handshake, as with Fast Open,
/// after a restart, or where only one direction passes here. So `established` holds for any.
bool has_state(const Header &header, const Occasion &occasion) {
    if (!header.established)
        return true;
    const Flow *flow = occasion.event.flow;
    const Packet *packet = occasion.packet;
    const bool is_data =
        !packet || (flow && packet->key.protocol == protocol::tcp && !packet->payload.empty());
    return (*header.established && is_data) || *header.established == (flow && has_answered(*flow));
}

} // namespace

Detector::Detector(std::shared_ptr<const RuleIndex> index, std::shared_ptr<Rates> rates,
                   const Options &options, const RuleLimits &limits, RuleCounters &counters)
    : _index(std::move(index)), _rates(std::move(rates)), _scanner(*_index),
      _bits(options.flows.capacity), _inline(options.flows.forwarding), _thread(options.thread),
      _budgets(limits.match_limit, limits.work_per_byte), _counters(counters),
      _listed(_index->set().rules.size()) {}

void Detector::adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner) {
    _listed.resize(index->set().rules.size());
    _index = std::move(index);
    _scanner = std::move(scanner);
    ++_edition;
}

void Detector::renew(Inquiry &inquiry, const RuleGroup &group) const {
    std::vector<Candidate> fired;
    for (const Candidate &old : inquiry.candidates)
        if (const std::optional<RuleId> rule = index().find(old.sid);
            rule && old.state == State::fired)
            fired.push_back({*rule, old.sid, {}, {}, State::fired});
    inquiry.candidates = std::move(fired);
    inquiry.triggered.clear();
    inquiry.restart();
    inquiry.group = &group;
    inquiry.edition = _edition;
}

bool Detector::admits(const Rule &rule, const Occasion &occasion) const {
    if (!admits_packet(rule, occasion))
        return false;
    // A rule that applies inside a tunnel does not fire again on its outside. One that blocks reads
    // both, since a receiver that is no end of a tunnel takes the outside for the payload.
    if (!occasion.is_outer() || (_inline && rule.blocks()))
        return true;
    Occasion inner = occasion;
    for (inner.packet = occasion.event.packet; inner.packet != occasion.packet;
         inner.packet = inner.packet->outer)
        if (admits_packet(rule, inner))
            return false;
    return true;
}

bool Detector::admits_packet(const Rule &rule, const Occasion &occasion) const {
    const Header &header = rule.header;
    const Flow *flow = occasion.event.flow;
    const FlowKey &key = occasion.packet ? occasion.packet->key : flow->key;
    if (!header.protocols[key.protocol] ||
        (occasion.packet && !passes(rule.fields, *occasion.packet)))
        return false;
    if (header.direction && flow && *header.direction != occasion.role)
        return false;
    return has_state(header, occasion) && header.covers(occasion.ends());
}

void Detector::begin(Inquiry &inquiry, const Occasion &occasion) const {
    const size_t known = inquiry.candidates.size();
    const auto is_new = [&](RuleId rule) {
        return std::none_of(inquiry.candidates.begin(), inquiry.candidates.begin() + known,
                            [&](const Candidate &candidate) { return candidate.rule == rule; });
    };
    inquiry.charge_round(0);
    inquiry.budgets.fill(_budgets.first());
    for (const RuleId rule : inquiry.group->unfiltered)
        if (admits(index()[rule], occasion) && is_new(rule))
            inquiry.candidates.push_back({rule, index()[rule].signature.id});
    inquiry.active = !inquiry.candidates.empty();
}

void Detector::list_candidates(const Inquiry &inquiry) {
    ++_collection;
    for (size_t place = 0; place < inquiry.candidates.size(); ++place)
        _listed[inquiry.candidates[place].rule] = {_collection, place, 0};
}

void Detector::collect(Inquiry &inquiry, Buffer buffer, const View &view, const Occasion &occasion,
                       uint64_t old, bool stays) {
    const std::vector<Scanner::Hit> &hits = _scanner.scan(inquiry.group->in(buffer), view.bytes);
    if (hits.empty())
        return;

    std::vector<Candidate> &candidates = inquiry.candidates;
    list_candidates(inquiry);
    for (const Scanner::Hit &hit : hits)
        for (const LiteralSet::User &user : *hit.users) {
            if (user.is_trigger()) {
                inquiry.note_trigger(hit.users);
                continue;
            }
            const uint64_t end = std::max(view.at + hit.end, old + 1);
            const Lead lead{view.source, end - std::min<uint64_t>(end, user.reach)};
            Listing &listing = _listed[user.rule];
            if (listing.collection != _collection) {
                const Rule &rule = index()[user.rule];
                if (!admits(rule, occasion))
                    continue;
                listing = {_collection, candidates.size(), 0};
                candidates.push_back({user.rule, rule.signature.id, lead});
                inquiry.active = true;
                if (const auto tracked = inquiry.find_tracked(user.rule);
                    tracked != inquiry.tracked.end() && tracked->rule == user.rule) {
                    candidates.back().progress = std::move(tracked->progress);
                    inquiry.tracked.erase(tracked);
                }
            }
            if (Candidate &candidate = candidates[listing.place];
                stays && !candidate.next_lead && candidate.lead.source == lead.source)
                candidate.next_lead = lead.from;
        }
}

bool Detector::may_block(const Inquiry &inquiry) const {
    return _inline && std::any_of(inquiry.candidates.begin(), inquiry.candidates.end(),
                                  [&](const Candidate &candidate) {
                                      return candidate.state == State::pending &&
                                             index()[candidate.rule].blocks();
                                  });
}

bool Detector::decide(Inquiry &inquiry, const Readings &readings, const Agenda &agenda,
                      const Occasion &occasion) {
    Round round{inquiry, readings, agenda, occasion};
    for (Candidate &candidate : inquiry.candidates)
        if (candidate.state == State::pending && index()[candidate.rule].changes_bits)
            evaluate(candidate, round);
    // If the other side changes them, that must not bring back what has gone by here.
    const bool only_bits = agenda.rules == Agenda::Rules::with_flowbits;
    const bool bits_may_change = !_queue.empty() || only_bits || agenda.catches_up;
    for (Candidate &candidate : inquiry.candidates) {
        const Rule &rule = index()[candidate.rule];
        if (candidate.state != State::pending || rule.changes_bits ||
            (only_bits && rule.flowbits.empty()))
            continue;
        candidate.may_carry = false;
        if (agenda.rules == Agenda::Rules::urgent && can_wait(rule))
            round.waiting = true;
        else if (bits_may_change || bits_allow(rule, occasion.event))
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
    inquiry.candidates_footprint = 0;
    for (const Candidate &candidate : inquiry.candidates) {
        pending += is_pending(candidate);
        inquiry.candidates_footprint += candidate.progress.footprint();
    }
    inquiry.active = pending != 0;
    if (agenda.rules == Agenda::Rules::all)
        inquiry.charge_round(pending);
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

/// Whether the reading exists, and can show the rule anything that the turn's own does not.
bool Detector::reads_from(Readings::Start start, const Rule &rule, const Readings &readings) {
    return readings.views[start] &&
           (start != Readings::inner || !readings.inner_is_write || rule.placed);
}

/// The surest match and, of those, the first to be settled: the one that any cut would have found.
Detector::Queued Detector::best_match(Candidate &candidate, const Round &round) {
    const Rule &rule = index()[candidate.rule];
    const Readings &readings = round.readings;
    // Earlier turns have been read on their own, so only a match that goes on into this one is new.
    const uint64_t turn_start = (*readings.views[Readings::turn])[Buffer::raw].at;
    const bool may_span_turns =
        candidate.lead.source == Source::wire &&
        ((rule.fast && candidate.lead.from < turn_start) ||
         (rule.monotone && !rule.placed && (rule.has_regex || rule.steps.size() > 1)));

    Queued best{{}, &candidate};
    for (const auto start : all_starts) {
        if (!reads_from(start, rule, readings) || candidate.progress.has_failed(start) ||
            (start == Readings::earlier && !may_span_turns) ||
            (start == Readings::lines && !(rule.spans_lines && is_guard(candidate.rule))))
            continue;
        const Queued found = match_from(start, candidate, round);
        const Match &match = found.match;
        const bool is_old =
            (start == Readings::lines || (start == Readings::earlier && !rule.fast)) &&
            match.outcome == Outcome::yes && match.extent.end[0] <= turn_start;
        if (match.outcome == Outcome::no || is_old)
            candidate.progress.fail(start, rule.chains.size(), match.failed_in_body);
        else if (std::tie(match.outcome, best.match.extent.settled) >
                 std::tie(best.match.outcome, match.extent.settled))
            best = found;
    }
    return best;
}

Detector::Queued Detector::match_from(Readings::Start start, Candidate &candidate,
                                      const Round &round) {
    ++_counters.candidates;
    const Rule &rule = index()[candidate.rule];
    const Agenda &agenda = round.agenda;
    const Matcher::Request request{rule,
                                   *round.readings.views[start],
                                   candidate.lead,
                                   agenda.catches_up ? Matcher::Scope::all : Matcher::Scope::needed,
                                   0,
                                   is_guard(candidate.rule)};
    Budget &budget = budget_of(candidate.rule, round.inquiry);
    const Match match = advance(request, candidate.progress, start, budget);
    if (match.outcome != Outcome::provisional)
        return {match, &candidate, start};

    const ChainProgress *chains = candidate.progress.chains(start, rule.chains.size());
    const Readings::Start write =
        round.readings.views[Readings::inner] ? Readings::inner : Readings::turn;
    const Assumption assumption = agenda.ends_write && rule.placed && start == write
                                      ? Assumption::complete
                                  : rule.blocks() ? agenda.for_blockers
                                                  : agenda.for_others;
    if (assumption != Assumption::none)
        if (const Match assumed = _matcher.suppose(assumption, request, chains, budget);
            assumed.outcome > Outcome::provisional)
            return {assumed, &candidate, start, true};
    return {match, &candidate, start};
}

/// Most rules fail at their first evaluation, and then need no memory for their progress.
Match Detector::advance(const Matcher::Request &request, Progress &progress, Readings::Start start,
                        Budget &budget) {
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

/// Where two matches are settled by the same byte, one that changes bits goes first.
bool Detector::comes_later(const Queued &a, const Queued &b) const {
    const auto rank = [&](const Queued &queued) {
        const RuleId rule = queued.candidate->rule;
        return std::tuple(queued.match.extent.settled, !index()[rule].changes_bits, rule);
    };
    return rank(a) > rank(b);
}

} // namespace weir::detect::rules
