// When the candidates of a message are evaluated.
#include <algorithm>
#include <utility>

#include "detect/rules/stream_side.hh"

namespace weir::detect::rules {
namespace {

/// Whether nothing that follows a request line can change the rule's result.
bool reads_only_request_line(const Rule &rule) {
    return !rule.tests_bits() && !rule.steps.empty() &&
           std::all_of(rule.steps.begin(), rule.steps.end(),
                       [](const Step &step) { return step.is_in_request_line; });
}

} // namespace

/// Makes candidates of the rules that need no fast pattern.
void StreamInspector::Side::add_candidates() {
    _message->waits = std::any_of(_group.passes.begin(), _group.passes.end(), [&](RuleId rule) {
        return _detector.admits(_detector.index()[rule], _context);
    });
    _detector.begin(_message->match_state, _context);
}

Interpretations StreamInspector::Side::interpretations_for(const ReadLimit &read_limit) {
    const Message &message = *_message;
    const Surroundings surroundings{_context.direction, !http().is_ruled_out,
                                    (spoken().confirmed & _owner._http2) != 0};
    Interpretations interpretations;
    const auto add = [&](Interpretations::Start start, uint64_t position) {
        Views &views = _owner._views[start];
        message.show(views, position, read_limit, surroundings);
        interpretations.views[start] = &views;
    };
    // Until an HTTP head is complete, rules read from the message's origin and may fire. They must
    // keep reading from there afterwards too, or alerts would depend on whether the head came in
    // one segment.
    add(Interpretations::turn, message.origin);
    interpretations.inner_is_write = !message.head.present();
    const uint64_t inner =
        interpretations.inner_is_write ? message.write_origin : message.head_begin;
    if (inner != message.origin)
        add(Interpretations::inner, inner);
    if (message.earlier_origin != message.origin && message.wire.mark() < message.origin)
        add(Interpretations::earlier, message.earlier_origin);
    if (message.wire.mark() < message.earlier_origin && carries_lines())
        add(Interpretations::lines, message.wire.mark());
    if (message.forwarded[0] > message.origin)
        interpretations.forwarded = message.forwarded;
    return interpretations;
}

/// What precedes a head is first read alone, as if the message ended there.
void StreamInspector::Side::decide_stray_bytes(uint64_t end) {
    if (end <= std::max(_message->origin, _message->wire.mark()))
        return;
    scan();
    // The searches may have gone on into the head. They can start over if no byte has been dropped.
    if (!_message->wire.has_moved())
        _message->match_state.restart();
    decide({Edge::closed, Edge::closed, end});
}

/// Evaluates the blocking rules that read only the request line. Those that do not fire are
/// evaluated again with the whole head, so this uses a separate match state.
void StreamInspector::Side::decide_request_line(const MessageHead &request) {
    MatchState &match_state = _message->match_state;
    MatchState line;
    line.group = &_group;
    _detector.begin(line, _context);
    line.budgets = match_state.budgets;
    Views views;
    Head head;
    head.assign({_owner._http_number, &request.fields}, _group.request_line_fields,
                _detector.index().set().buffers, _detector.transform_scratch());
    _detector.collect(line, head, _context);
    views.head = &head;
    views.head_end = request.end();
    const auto must_wait = [&](const Candidate &candidate) {
        const Rule &rule = _detector.index()[candidate.rule];
        return !rule.blocks() || !reads_only_request_line(rule);
    };
    line.candidates.erase(std::remove_if(line.candidates.begin(), line.candidates.end(), must_wait),
                          line.candidates.end());
    Interpretations interpretations;
    interpretations.views[Interpretations::turn] = &views;
    _detector.decide(line, interpretations, {}, _context);

    std::vector<Candidate> &candidates = match_state.candidates;
    for (Candidate &judged : line.candidates) {
        if (judged.state != Candidate::State::fired)
            continue;
        const auto is_same = [&](const Candidate &other) { return other.rule == judged.rule; };
        candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_same),
                         candidates.end());
        candidates.push_back(std::move(judged));
    }
}

// A round has a cost for each candidate, so after tiny segments it is put off until enough have
// arrived (see `MatchState::credit_segment`). That can delay an alert, but never loses one. A rule
// that would block is never put off.
void StreamInspector::Side::decide_so_far(bool may_be_whole_write) {
    const Message &message = *_message;
    const bool is_paid = message.match_state.is_round_due();
    // Put the scan off too if possible. One scan of many segments reports each literal only once,
    // which saves time where literals are frequent.
    if (is_paid || !message.match_state.active || _detector.is_inline())
        scan();
    if (!message.match_state.active)
        return;

    RoundPlan round_plan;
    // A segment that looks like a whole write is evaluated in one round, once the write is known to
    // have ended.
    const bool can_wait = message.waits || !is_paid || (may_be_whole_write && !speaks_http());
    if (_detector.may_block(message.match_state)) {
        round_plan.rules = can_wait ? RoundPlan::Rules::urgent : RoundPlan::Rules::all;
        round_plan.for_blockers = assumption_for_blockers();
    } else if (can_wait || bits_await_head()) {
        return _context.control.set_timer(Message::idle_timeout);
    }
    decide({Edge::open, Edge::open}, round_plan);
}

bool StreamInspector::Side::decide_leading(std::optional<uint8_t> parser) {
    // The parsers that cut a stream into messages and parts come first. Once they have read the
    // segment, the message can take all of it.
    if (parser > _owner._http_number)
        take(UINT64_MAX);
    if (!is_open())
        return _state.passed[_context.direction];
    scan();
    _context.parser = parser; // what it has found shows its protocol, even before it confirms that
    decide({Edge::open, Edge::open}, {RoundPlan::Rules::leading});
    _context.parser.reset();
    return _message->match_state.passed;
}

/// What blocking rules may assume about later bytes. Unless HTTP says that more will come, this
/// segment may be the last, so the verdict cannot wait for another.
Assumption StreamInspector::Side::assumption_for_blockers() const {
    if (!http().is_in_message)
        return Assumption::complete;
    const bool more_will_come =
        _message->head.present() ? _message->has_length : http().is_confirmed;
    return more_will_come ? Assumption::greedy : Assumption::end_anchor;
}

/// Ends the sender's current write. The turn continues, but rules also read the next bytes as the
/// start of a new message.
void StreamInspector::Side::end_write() {
    scan();
    RoundPlan round_plan;
    round_plan.ends_write = true;
    decide({Edge::open, Edge::open}, round_plan);
    _message->write_origin = _message->wire.end();
    _detector.start_write(_message->match_state, _message->write_origin);
}

/// Whether rules with flowbits must wait, because an HTTP head may still be arriving. Matches in
/// the head's buffers take effect first, and may change the bits.
bool StreamInspector::Side::bits_await_head() const {
    return !_message->head.present() && !http().is_ruled_out && uses_bits();
}

bool StreamInspector::Side::uses_bits() const {
    const std::vector<Candidate> &candidates = _message->match_state.candidates;
    return std::any_of(candidates.begin(), candidates.end(), [&](const Candidate &candidate) {
        return candidate.state == Candidate::State::pending &&
               !_detector.index()[candidate.rule].state_options.empty();
    });
}

/// At the end of a turn, keeps only the candidates that a later turn may complete, and whose fast
/// pattern is in the bytes that the window has kept.
void StreamInspector::Side::carry_candidates() {
    const Window &wire = _message->wire;
    std::vector<Candidate> &candidates = _message->match_state.candidates;
    const auto is_behind = [&](const Candidate &candidate) {
        return candidate.may_carry && candidate.search_start.from < wire.begin();
    };
    for (Candidate &candidate : candidates) {
        candidate.may_carry &= candidate.search_start.source == Source::wire &&
                               (!wire.ends_line() || _detector.index()[candidate.rule].spans_lines);
        candidate.next_search_start.reset();
    }
    // `search_start` records only the first occurrence of a fast pattern. If that has left the
    // window, scan the kept bytes for a later one.
    if (std::any_of(candidates.begin(), candidates.end(), is_behind))
        _detector.collect(_message->match_state, _group.literals, wire.view(0, Edge::open),
                          _context, 0, true);
    for (Candidate &candidate : candidates) {
        const std::optional<uint64_t> next_search_start =
            std::exchange(candidate.next_search_start, {});
        if (is_behind(candidate) && next_search_start)
            candidate.search_start.from = *next_search_start;
        else if (is_behind(candidate))
            candidate.may_carry = false;
    }
    candidates.erase(
        std::remove_if(candidates.begin(), candidates.end(),
                       [](const Candidate &candidate) { return !candidate.may_carry; }),
        candidates.end());
    _message->match_state.restart();
}

} // namespace weir::detect::rules
