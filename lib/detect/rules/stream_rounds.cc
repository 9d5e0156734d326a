// When the candidates of a message are evaluated.
#include <algorithm>
#include <functional>
#include <utility>

#include "detect/rules/stream_side.hh"

namespace weir::detect::rules {
namespace {

/// Whether nothing that follows a request line can change the rule's result.
bool reads_only_request_line(const Rule &rule) {
    return !rule.tests_bits() && !rule.steps.empty() &&
           std::all_of(rule.steps.begin(), rule.steps.end(),
                       [](const Step &step) { return is_in_request_line(step.buffer); });
}

} // namespace

void StreamInspector::Side::scan() {
    scan(_message->wire);
    scan(_message->decoded);
}

// A scan reports each literal only once. So the bytes that will stay in the window when it slides
// are scanned separately, to learn whether a literal also occurs in them.
void StreamInspector::Side::scan(Window &window) {
    const View fresh = window.take_unscanned();
    if (fresh.bytes.empty())
        return;
    MatchState &match_state = _message->match_state;
    const size_t leaving = window.next_mark() - std::min(window.next_mark(), fresh.at);
    const auto collect = [&](size_t from, size_t size, bool stays) {
        const View part{
            {fresh.bytes.data + from, size}, fresh.at + from, 0, Edge::open, window.source()};
        _detector.collect(match_state, Buffer::raw, part, _context, _message->write_origin, stays);
    };
    if (leaving != 0)
        collect(0, std::min(leaving + max_literal_size - 1, fresh.bytes.size), false);
    if (leaving < fresh.bytes.size)
        collect(leaving, fresh.bytes.size - leaving, true);
}

void StreamInspector::Side::scan_head() {
    Message &message = *_message;
    for (auto part = static_cast<size_t>(Buffer::uri); part < buffer_count; ++part)
        if (const auto buffer = static_cast<Buffer>(part); !_group.in(buffer).empty())
            _detector.collect(message.match_state, buffer,
                              {message.head[buffer], 0, 0, Edge::closed, Source::head}, _context);
}

/// Makes candidates of the rules that need no fast pattern.
void StreamInspector::Side::add_candidates() {
    _message->waits = std::any_of(_group.passes.begin(), _group.passes.end(), [&](RuleId rule) {
        return _detector.admits(_detector.index()[rule], _context);
    });
    _detector.begin(_message->match_state, _context);
}

Interpretations StreamInspector::Side::interpretations_for(const ReadLimit &read_limit) {
    const Message &message = *_message;
    Interpretations interpretations;
    const auto add = [&](Interpretations::Start start, uint64_t position) {
        Views &views = _owner._views[start];
        message.show(views, position, read_limit, !http().is_ruled_out);
        interpretations.views[start] = &views;
    };
    // Until an HTTP head is complete, rules read from the message's origin and may fire. They must
    // keep reading from there afterwards too, or alerts would depend on whether the head came in
    // one segment.
    add(Interpretations::turn, message.origin);
    interpretations.inner_is_write = !message.head.present();
    const uint64_t inner =
        interpretations.inner_is_write ? message.write_origin : message.head.begin();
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

void StreamInspector::Side::decide(const ReadLimit &read_limit, const RoundPlan &round_plan) {
    MatchState &match_state = _message->match_state;
    if (match_state.active &&
        _detector.decide(match_state, interpretations_for(read_limit), round_plan, _context))
        _context.control.set_timer(idle_timeout);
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
    head.assign(request, _owner._head_fields.of_request_line());
    views.head_end = request.end();
    for (const Buffer buffer : {Buffer::uri, Buffer::raw_uri, Buffer::method}) {
        views[buffer] = {head[buffer], 0, 0, Edge::closed, Source::head};
        _detector.collect(line, buffer, views[buffer], _context);
    }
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
        return _context.control.set_timer(idle_timeout);
    }
    decide({Edge::open, Edge::open}, round_plan);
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
               !_detector.index()[candidate.rule].flowbits.empty();
    });
}

/// Makes room in a full window, once every rule has taken from it what it will need later.
void StreamInspector::Side::slide(Window &window) {
    MatchState &match_state = _message->match_state;
    const ReadLimit read_limit{Edge::open, Edge::open, UINT64_MAX, true};
    scan();
    RoundPlan round_plan;
    round_plan.catches_up = true;
    decide(read_limit, round_plan);
    for (Window *either : {&_message->wire, &_message->decoded})
        _detector.collect_triggers(match_state, either->take_for_late_triggers().bytes);
    const SearchStart search_start{window.source(), window.next_mark()};
    _detector.track(match_state, interpretations_for(read_limit), search_start, _context);
    // A retired rule may also have its fast pattern in the other window. That occurrence was not
    // recorded while the rule was a candidate, so scan that window again.
    if (_detector.retire(match_state, window.source()))
        (window.source() == Source::wire ? _message->decoded : _message->wire).scan_again();

    const uint64_t needed =
        std::min(_detector.first_needed(match_state, window.source()), window.end());
    window.slide(needed - std::min<uint64_t>(needed, _group.look_behind + Window::overlap / 2));
}

/// Drops all of a window, and what rules have found in it.
void StreamInspector::Side::clear(Window &window) {
    MatchState &match_state = _message->match_state;
    std::vector<Candidate> &candidates = match_state.candidates;
    const auto was_found_here = [&](const Candidate &candidate) {
        return candidate.state != Candidate::State::fired &&
               candidate.search_start.source == window.source() &&
               _detector.index()[candidate.rule].fast;
    };
    if (window.source() == Source::wire)
        match_state.restart();
    else
        _detector.restart_body(match_state);
    const auto removed =
        std::stable_partition(candidates.begin(), candidates.end(), std::not_fn(was_found_here));
    if (removed != candidates.end())
        (window.source() == Source::wire ? _message->decoded : _message->wire).scan_again();
    candidates.erase(removed, candidates.end());
    window.keep_last(0);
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
        _detector.collect(_message->match_state, Buffer::raw, wire.view(0, Edge::open), _context, 0,
                          true);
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
