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

// A scan reports each literal once, so what will stay when the window moves on is scanned apart.
void StreamInspector::Side::scan(Window &window) {
    const View fresh = window.take_unscanned();
    if (fresh.bytes.empty())
        return;
    Inquiry &inquiry = _message->inquiry;
    const size_t leaving = window.next_mark() - std::min(window.next_mark(), fresh.at);
    const auto collect = [&](size_t from, size_t size, bool stays) {
        const View part{
            {fresh.bytes.data + from, size}, fresh.at + from, 0, Edge::open, window.source()};
        _detector.collect(inquiry, Buffer::raw, part, _occasion, _message->write_origin, stays);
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
            _detector.collect(message.inquiry, buffer,
                              {message.head[buffer], 0, 0, Edge::closed, Source::head}, _occasion);
}

/// Makes candidates of the rules that need no fast pattern.
void StreamInspector::Side::enlist() {
    _message->waits = std::any_of(_group.passes.begin(), _group.passes.end(), [&](RuleId rule) {
        return _detector.admits(_detector.index()[rule], _occasion);
    });
    _detector.begin(_message->inquiry, _occasion);
}

Readings StreamInspector::Side::show(const Horizon &horizon) {
    const Message &message = *_message;
    Readings readings;
    const auto add = [&](Readings::Start start, uint64_t position) {
        Views &views = _owner._views[start];
        message.show(views, position, horizon, !http().is_ruled_out);
        readings.views[start] = &views;
    };
    // Until a head is whole, rules read from the origin and may fire. So they go on reading from
    // there too, or else alerts would depend on whether the head came in one segment.
    add(Readings::turn, message.origin);
    readings.inner_is_write = !message.head.present();
    const uint64_t inner = readings.inner_is_write ? message.write_origin : message.head.begin();
    if (inner != message.origin)
        add(Readings::inner, inner);
    if (message.earlier_origin != message.origin && message.wire.mark() < message.origin)
        add(Readings::earlier, message.earlier_origin);
    if (message.wire.mark() < message.earlier_origin && carries_lines())
        add(Readings::lines, message.wire.mark());
    if (message.forwarded[0] > message.origin)
        readings.forwarded = message.forwarded;
    return readings;
}

void StreamInspector::Side::decide(const Horizon &horizon, const Agenda &agenda) {
    Inquiry &inquiry = _message->inquiry;
    if (inquiry.active && _detector.decide(inquiry, show(horizon), agenda, _occasion))
        _occasion.control.set_timer(patience);
}

/// What precedes a head is first read alone, as if the message ended there.
void StreamInspector::Side::decide_stray_bytes(uint64_t end) {
    if (end <= std::max(_message->origin, _message->wire.mark()))
        return;
    scan();
    // The searches may have gone on into the head. They can start over if no byte has been dropped.
    if (!_message->wire.has_moved())
        _message->inquiry.restart();
    decide({Edge::closed, Edge::closed, end});
}

/// Judges the blocking rules that need nothing else. Those that do not fire are judged again with the
/// whole head, so this search is kept apart from the message's own.
void StreamInspector::Side::decide_request_line(const MessageHead &request) {
    Inquiry &inquiry = _message->inquiry;
    Inquiry line;
    line.group = &_group;
    _detector.begin(line, _occasion);
    line.budgets = inquiry.budgets;
    Views views;
    Head head;
    head.assign(request, _owner._head_fields.of_request_line());
    views.head_end = request.end();
    for (const Buffer buffer : {Buffer::uri, Buffer::raw_uri, Buffer::method}) {
        views[buffer] = {head[buffer], 0, 0, Edge::closed, Source::head};
        _detector.collect(line, buffer, views[buffer], _occasion);
    }
    const auto must_wait = [&](const Candidate &candidate) {
        const Rule &rule = _detector.index()[candidate.rule];
        return !rule.blocks() || !reads_only_request_line(rule);
    };
    line.candidates.erase(std::remove_if(line.candidates.begin(), line.candidates.end(), must_wait),
                          line.candidates.end());
    Readings readings;
    readings.views[Readings::turn] = &views;
    _detector.decide(line, readings, {}, _occasion);

    std::vector<Candidate> &candidates = inquiry.candidates;
    for (Candidate &judged : line.candidates) {
        if (judged.state != Candidate::State::fired)
            continue;
        const auto is_same = [&](const Candidate &other) { return other.rule == judged.rule; };
        candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_same),
                         candidates.end());
        candidates.push_back(std::move(judged));
    }
}

// A round has a cost for each candidate, so tiny segments wait until they have paid for one. That
// changes when an alert comes, but not whether. A rule that would block never waits.
void StreamInspector::Side::decide_so_far(bool may_be_whole_write) {
    const Message &message = *_message;
    const bool is_paid = message.inquiry.has_paid_for_round();
    // One scan of many segments reports each literal once, which matters where they abound.
    if (is_paid || !message.inquiry.active || _detector.is_inline())
        scan();
    if (!message.inquiry.active)
        return;

    Agenda agenda;
    // A segment that looks like a whole write is judged in one round, once that is certain.
    const bool can_wait = message.waits || !is_paid || (may_be_whole_write && !speaks_http());
    if (_detector.may_block(message.inquiry)) {
        agenda.rules = can_wait ? Agenda::Rules::urgent : Agenda::Rules::all;
        agenda.for_blockers = assumption_for_blockers();
    } else if (can_wait || bits_await_head()) {
        return _occasion.control.set_timer(patience);
    }
    decide({Edge::open, Edge::open}, agenda);
}

/// Unless HTTP says that more will come, this segment may be the last, and cannot wait.
Assumption StreamInspector::Side::assumption_for_blockers() const {
    if (!http().is_in_message)
        return Assumption::complete;
    const bool more_will_come =
        _message->head.present() ? _message->has_length : http().is_confirmed;
    return more_will_come ? Assumption::greedy : Assumption::end_anchor;
}

/// The turn goes on, but its next bytes also start a message of their own.
void StreamInspector::Side::end_write() {
    scan();
    Agenda agenda;
    agenda.ends_write = true;
    decide({Edge::open, Edge::open}, agenda);
    _message->write_origin = _message->wire.end();
    _detector.start_write(_message->inquiry, _message->write_origin);
}

/// Matches in the parts of a head come first, so no flowbit is used while one may be arriving.
bool StreamInspector::Side::bits_await_head() const {
    return !_message->head.present() && !http().is_ruled_out && uses_bits();
}

bool StreamInspector::Side::uses_bits() const {
    const std::vector<Candidate> &candidates = _message->inquiry.candidates;
    return std::any_of(candidates.begin(), candidates.end(), [&](const Candidate &candidate) {
        return candidate.state == Candidate::State::pending &&
               !_detector.index()[candidate.rule].flowbits.empty();
    });
}

/// Makes room in a full window, once every rule has taken from it what it will need later.
void StreamInspector::Side::move_on(Window &window) {
    Inquiry &inquiry = _message->inquiry;
    const Horizon horizon{Edge::open, Edge::open, UINT64_MAX, true};
    scan();
    Agenda agenda;
    agenda.catches_up = true;
    decide(horizon, agenda);
    for (Window *either : {&_message->wire, &_message->decoded})
        _detector.collect_triggers(inquiry, either->take_untracked().bytes);
    const Lead lead{window.source(), window.next_mark()};
    _detector.track(inquiry, show(horizon), lead, _occasion);
    // A rule is a candidate once, so its literal may have gone unnoted in the other window.
    if (_detector.retire(inquiry, window.source()))
        (window.source() == Source::wire ? _message->decoded : _message->wire).scan_again();

    const uint64_t needed =
        std::min(_detector.first_needed(inquiry, window.source()), window.end());
    window.move_on(needed - std::min<uint64_t>(needed, _group.look_behind + Window::overlap / 2));
}

/// Drops all of a window, and what rules have found in it.
void StreamInspector::Side::clear(Window &window) {
    Inquiry &inquiry = _message->inquiry;
    std::vector<Candidate> &candidates = inquiry.candidates;
    const auto was_found_here = [&](const Candidate &candidate) {
        return candidate.state != Candidate::State::fired &&
               candidate.lead.source == window.source() && _detector.index()[candidate.rule].fast;
    };
    if (window.source() == Source::wire)
        inquiry.restart();
    else
        _detector.restart_body(inquiry);
    const auto removed =
        std::stable_partition(candidates.begin(), candidates.end(), std::not_fn(was_found_here));
    if (removed != candidates.end())
        (window.source() == Source::wire ? _message->decoded : _message->wire).scan_again();
    candidates.erase(removed, candidates.end());
    window.keep_last(0);
}

/// Keeps those that a later turn may complete, and whose literal is in what the window has kept.
void StreamInspector::Side::carry_candidates() {
    const Window &wire = _message->wire;
    std::vector<Candidate> &candidates = _message->inquiry.candidates;
    const auto is_behind = [&](const Candidate &candidate) {
        return candidate.may_carry && candidate.lead.from < wire.begin();
    };
    for (Candidate &candidate : candidates) {
        candidate.may_carry &= candidate.lead.source == Source::wire &&
                               (!wire.ends_line() || _detector.index()[candidate.rule].spans_lines);
        candidate.next_lead.reset();
    }
    // A lead is the first occurrence, and there may be later ones.
    if (std::any_of(candidates.begin(), candidates.end(), is_behind))
        _detector.collect(_message->inquiry, Buffer::raw, wire.view(0, Edge::open), _occasion, 0,
                          true);
    for (Candidate &candidate : candidates) {
        const std::optional<uint64_t> next_lead = std::exchange(candidate.next_lead, {});
        if (is_behind(candidate) && next_lead)
            candidate.lead.from = *next_lead;
        else if (is_behind(candidate))
            candidate.may_carry = false;
    }
    candidates.erase(
        std::remove_if(candidates.begin(), candidates.end(),
                       [](const Candidate &candidate) { return !candidate.may_carry; }),
        candidates.end());
    _message->inquiry.restart();
}

} // namespace weir::detect::rules
