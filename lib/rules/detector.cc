#include "rules/detector.hh"

#include "rules/packet_fields.hh"

namespace weir::rules {
namespace {

using Outcome = Match::Outcome;
using State = Candidate::State;

// Traffic pays for its own evaluation, in the matcher's units. What it leaves goes to a reserve,
// from which the rare costly message borrows.
constexpr int64_t work_per_byte_and_roaming_rule = 1;
/// Inline, a window is read again at each segment. In multiples of that segment's size, the most
/// pays for a full window at TCP's default of 536 bytes.
constexpr size_t least_rereading = 8;
constexpr size_t most_rereading = 40;
/// A few regular expressions, so that a short message needs no reserve.
constexpr int64_t work_per_packet = 1000;
constexpr int64_t full_reserve = 200'000'000;
/// Enough to confirm a few contents, and given even when all else is spent.
constexpr int64_t least_work = 160;
/// Finding a candidate and taking it up. It leaves a message at least `work_per_packet`.
constexpr int64_t candidate_cost = 300;
/// Work that ends at the limit has bought nothing, so the reserve pays for much less of it.
constexpr int64_t waste_penalty = 10;

bool is_pending(const Candidate &candidate) {
    return candidate.state == State::pending;
}

/// One with flowbits cannot, since it must see them in the order of the matches.
bool can_wait(const Rule &rule) {
    return !rule.blocks() && rule.action != Action::pass && rule.flowbits.empty();
}

bool is_established(const Flow &flow) {
    if (!flow.tracked)
        return flow.phase != Phase::fresh;
    const uint8_t client = flow.tcp[to_server].flags;
    const uint8_t server = flow.tcp[to_client].flags;
    return (client & server & tcp_flag::ack) != 0;
}

bool has_state(const Header &header, const Flow *flow) {
    return !header.established || *header.established == (flow && is_established(*flow));
}

Ends ends_of(const Occasion &occasion) {
    if (const Flow *flow = occasion.event.flow)
        return {flow->key, static_cast<unsigned>(flow->client ^ occasion.direction)};
    return {occasion.packet->key, occasion.packet->sender};
}

} // namespace

struct Detector::Round {
    Inquiry &inquiry;
    const Readings &readings;
    Purpose purpose;
    const Occasion &occasion;
    bool waiting = false;
    bool limited = false;
};

Detector::Detector(std::shared_ptr<const RuleIndex> index, std::shared_ptr<Rates> rates,
                   const Options &options, const RuleLimits &limits, RuleCounters &counters)
    : _index(std::move(index)), _rates(std::move(rates)), _scanner(*_index),
      _bits(options.flows.capacity), _inline(options.flows.forwarding), _thread(options.thread),
      _match_limit(limits.match_limit), _work_per_byte(limits.work_per_byte),
      _reserve(full_reserve), _counters(counters), _listed(_index->set().rules.size()) {}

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
            fired.push_back({*rule, old.sid, State::fired, false, {}});
    inquiry.candidates = std::move(fired);
    inquiry.group = &group;
    inquiry.edition = _edition;
}

bool Detector::admits(const Rule &rule, const Occasion &occasion) const {
    const Header &header = rule.header;
    const Flow *flow = occasion.event.flow;
    const FlowKey &key = flow ? flow->key : occasion.packet->key;
    if (!header.protocols[key.protocol] ||
        (occasion.packet && !passes(rule.fields, *occasion.packet)))
        return false;
    if (header.direction && flow && *header.direction != occasion.role)
        return false;
    if (!has_state(header, flow) && (occasion.packet || header.established == false))
        return false;
    return header.covers(ends_of(occasion));
}

void Detector::begin(Inquiry &inquiry, const Occasion &occasion) const {
    const size_t known = inquiry.candidates.size();
    const auto is_new = [&](RuleId rule) {
        return std::none_of(inquiry.candidates.begin(), inquiry.candidates.begin() + known,
                            [&](const Candidate &candidate) { return candidate.rule == rule; });
    };
    inquiry.last_cost = 0;
    for (const RuleId rule : inquiry.group->unfiltered)
        if (admits(index()[rule], occasion) && is_new(rule))
            inquiry.candidates.push_back(
                {rule, index()[rule].signature.id, State::pending, false, {}});
    inquiry.active = !inquiry.candidates.empty();
}

void Detector::earn(Inquiry &inquiry, size_t bytes, size_t in_view) {
    const int64_t rate = _work_per_byte + inquiry.group->roaming * work_per_byte_and_roaming_rule;
    const size_t reread = std::clamp(in_view, bytes * least_rereading, bytes * most_rereading);
    inquiry.credit += work_per_packet + rate * static_cast<int64_t>(bytes);
    inquiry.rereading += _inline ? rate * static_cast<int64_t>(reread) : 0;
}

void Detector::settle(Inquiry &inquiry) {
    _reserve = std::min(_reserve + std::exchange(inquiry.credit, 0), full_reserve);
    inquiry.rereading = 0;
}

void Detector::collect(Inquiry &inquiry, Buffer buffer, const View &view, const Occasion &occasion,
                       uint64_t old, bool stays) {
    const std::vector<Scanner::Hit> &hits = _scanner.scan(*inquiry.group, buffer, view.bytes);
    if (hits.empty())
        return;

    std::vector<Candidate> &candidates = inquiry.candidates;
    ++_collection;
    for (size_t place = 0; place < candidates.size(); ++place)
        _listed[candidates[place].rule] = {_collection, place};
    for (const Scanner::Hit &hit : hits)
        for (const LiteralSet::User &user : *hit.users) {
            const uint64_t end = std::max(view.at + hit.end, old + 1);
            const Lead lead{view.source, end - std::min<uint64_t>(end, user.reach)};
            Listing &listing = _listed[user.rule];
            if (listing.collection != _collection) {
                const Rule &rule = index()[user.rule];
                if (!admits(rule, occasion))
                    continue;
                listing = {_collection, candidates.size()};
                candidates.push_back({user.rule, rule.signature.id, State::pending, false, lead});
                inquiry.active = true;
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

bool Detector::decide(Inquiry &inquiry, const Readings &readings, Purpose purpose,
                      const Occasion &occasion, bool urgent_only) {
    Round round{inquiry, readings, purpose, occasion};
    inquiry.last_cost = candidate_cost * std::count_if(inquiry.candidates.begin(),
                                                       inquiry.candidates.end(), is_pending);
    inquiry.credit -=
        std::min(inquiry.last_cost, std::max<int64_t>(inquiry.credit - work_per_packet, 0));
    for (Candidate &candidate : inquiry.candidates)
        if (candidate.state == State::pending && index()[candidate.rule].changes_bits)
            evaluate(candidate, round);
    // If the other side changes them, that must not bring back what has gone by here.
    const bool only_bits = purpose == Purpose::flowbits;
    const bool bits_may_change = !_queue.empty() || only_bits;
    for (Candidate &candidate : inquiry.candidates) {
        const Rule &rule = index()[candidate.rule];
        if (candidate.state != State::pending || rule.changes_bits ||
            (only_bits && rule.flowbits.empty()))
            continue;
        candidate.may_carry = false;
        if (urgent_only && can_wait(rule))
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
    if (inquiry.passed)
        _counters.filtered += _fired.size();
    else
        for (const Queued &fired : _fired)
            act(index()[fired.candidate->rule], fired.match.end, occasion);
    _fired.clear();

    if (round.limited)
        occasion.control.report(Anomaly::match_limit);
    inquiry.active = std::any_of(inquiry.candidates.begin(), inquiry.candidates.end(), is_pending);
    return round.waiting;
}

void Detector::evaluate(Candidate &candidate, Round &round) {
    const Rule &rule = index()[candidate.rule];
    // A connection that was picked up is established once its other end answers.
    if (rule.header.established == true && !has_state(rule.header, round.occasion.event.flow))
        return;
    const Match match = best_match(candidate, round);
    const bool is_trusted =
        round.purpose == Purpose::all || (round.purpose == Purpose::blockers && rule.blocks());
    candidate.may_carry = match.outcome == Outcome::not_yet && rule.monotone && rule.fast;
    if (match.outcome == Outcome::yes || (match.outcome == Outcome::provisional && is_trusted)) {
        _queue.push_back({match, &candidate});
        std::push_heap(_queue.begin(), _queue.end(),
                       [&](const Queued &a, const Queued &b) { return comes_later(a, b); });
    } else if (match.outcome == Outcome::provisional) {
        round.waiting = true;
    } else if (match.outcome != Outcome::not_yet) {
        candidate.state = State::failed;
    }
    if (match.outcome == Outcome::over_limit) {
        ++_counters.limited;
        round.limited = true;
        // Or else making a rule costly would be a way past it.
        if (rule.blocks() && !round.inquiry.passed && bits_allow(rule, round.occasion.event))
            block(rule, round.occasion);
    }
}

/// The surest match and, of those, the first to be settled: the one that any cut would have found.
Match Detector::best_match(const Candidate &candidate, const Round &round) {
    const auto &[own, turn, earlier] = round.readings;
    Match best = metered_match(candidate, own, round.inquiry);
    const auto consider = [&](const Views &views) {
        const Match match = metered_match(candidate, views, round.inquiry);
        if (std::tie(match.outcome, best.settled) > std::tie(best.outcome, match.settled))
            best = match;
    };
    if (turn)
        consider(*turn);
    if (earlier && index()[candidate.rule].fast && candidate.lead.source == Source::wire &&
        candidate.lead.from < (turn ? *turn : own)[Buffer::raw].at)
        consider(*earlier);
    return best;
}

Match Detector::metered_match(const Candidate &candidate, const Views &views, Inquiry &inquiry) {
    ++_counters.candidates;
    const Rule &rule = index()[candidate.rule];
    const int64_t allowed =
        std::min(_match_limit, least_work + inquiry.rereading + inquiry.credit + _reserve);
    // It could not match. Only a rule that would block needs to know whether it fails sooner.
    if (rule.has_regex && allowed < RegexRunner::call_cost && !(_inline && rule.blocks()))
        return {Outcome::over_limit, 0, 0, {}};
    int64_t work = allowed;
    const Match match = _matcher.match(rule, views, candidate.lead, work);
    const int64_t cost = allowed - work;
    const int64_t granted = std::min(cost, inquiry.rereading);
    const int64_t own = std::min(cost - granted, inquiry.credit);
    const int64_t borrowed = (cost - granted - own) * (work < 0 ? waste_penalty : 1);
    inquiry.last_cost += cost;
    inquiry.rereading -= granted;
    inquiry.credit -= own;
    _reserve = std::max<int64_t>(_reserve - borrowed, 0);
    return match;
}

/// Where two matches are settled by the same byte, one that changes bits goes first.
bool Detector::comes_later(const Queued &a, const Queued &b) const {
    const auto rank = [&](const Queued &queued) {
        const RuleId rule = queued.candidate->rule;
        return std::tuple(queued.match.settled, !index()[rule].changes_bits, rule);
    };
    return rank(a) > rank(b);
}

bool Detector::bits_allow(const Rule &rule, const Event &event) const {
    if (rule.flowbits.empty())
        return true;
    const BitSet *bits = event.flow ? _bits.find(event.slot) : nullptr;
    return bits ? bits->satisfies(rule) : BitSet().satisfies(rule);
}

void Detector::take_effect(const Queued &queued, Round &round) {
    Candidate &candidate = *queued.candidate;
    const Rule &rule = index()[candidate.rule];
    const Event &event = round.occasion.event;
    if (!bits_allow(rule, event)) {
        // A later occurrence may come after the bits have changed.
        const Lead &next = queued.match.next;
        if (rule.fast && next.source == candidate.lead.source && next.from > candidate.lead.from) {
            candidate.lead = next;
            evaluate(candidate, round);
        } else {
            candidate.state = State::failed;
        }
        return;
    }

    candidate.state = State::fired;
    if (!admit(rule, rule.detection_filter, round.occasion))
        return;
    if (rule.changes_bits && event.flow)
        _bits[event.slot].apply(rule);
    if (rule.action == Action::pass)
        round.inquiry.passed |= !rule.silent;
    else if (!rule.silent)
        _fired.push_back(queued);
}

bool Detector::admit(const Rule &rule, const std::optional<Rate> &rate, const Occasion &occasion) {
    const bool admitted = !rate || _rates->admit(rule.signature, *rate, ends_of(occasion),
                                                 occasion.event.time, _thread, _counters.evictions);
    _counters.filtered += !admitted;
    return admitted;
}

// As in Snort, thresholds and suppressions hold back the alert, but not the verdict.
void Detector::act(const Rule &rule, uint64_t end, const Occasion &occasion) {
    if (rule.blocks())
        block(rule, occasion);
    if (rule.action == Action::silent_drop)
        return;
    for (const Suppression &suppression : rule.suppressions) {
        const Ends ends = ends_of(occasion);
        if (suppression.hosts->has(suppression.by_source ? ends.source : ends.destination)) {
            ++_counters.filtered;
            return;
        }
    }
    if (!admit(rule, rule.event_filter, occasion))
        return;

    Event alert = occasion.event;
    alert.direction = occasion.direction;
    alert.signature = &rule.signature;
    alert.match_end = end;
    _counters.alerts += rule.action != Action::log;
    occasion.control.raise_on(rule.action == Action::log ? log_branch : alert_branch, alert);
}

void Detector::block(const Rule &rule, const Occasion &occasion) {
    if (!_inline)
        return;
    ++_counters.blocked;
    const Flow *flow = occasion.event.flow;
    const bool is_tcp = flow && flow->key.protocol == protocol::tcp;
    if (is_tcp && rule.action == Action::reject)
        occasion.control.reset_flow();
    // Snort keeps sessions only for TCP and UDP.
    if (is_tcp || (flow && flow->key.protocol == protocol::udp))
        occasion.control.block_flow();
    else
        occasion.control.drop_packet();
}

} // namespace weir::rules
