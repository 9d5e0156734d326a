#include "detect/rules/message_reader.hh"

#include <algorithm>
#include <functional>

namespace weir::detect::rules {

void MessageReader::add(Window &window, Bytes bytes) {
    _detector.add_bytes(_message->match_state, bytes.size);
    while (!bytes.empty()) {
        if (window.room() == 0)
            slide(window);
        const Bytes part = bytes.first(window.room());
        window.append(part);
        bytes = bytes.after(part.size);
    }
}

void MessageReader::skip_gap(Window &window, uint64_t position) {
    scan();
    decide({window.source() == Source::wire ? Edge::cut : Edge::open, Edge::cut});
    clear(window);
    window.restart(position);
}

void MessageReader::scan() {
    scan(_message->wire);
    scan(_message->decoded);
}

// A scan reports each literal only once. So the bytes that will stay in the window when it slides
// are scanned separately, to learn whether a literal also occurs in them.
void MessageReader::scan(Window &window) {
    const View fresh = window.take_unscanned();
    if (fresh.bytes.empty())
        return;
    MatchState &match_state = _message->match_state;
    const size_t leaving = window.next_mark() - std::min(window.next_mark(), fresh.at);
    const auto collect = [&](size_t from, size_t size, bool stays) {
        const View part{
            {fresh.bytes.data + from, size}, fresh.at + from, 0, Edge::open, window.source()};
        _detector.collect(match_state, _group.literals, part, _context, _message->write_origin,
                          stays);
    };
    if (leaving != 0)
        collect(0, std::min(leaving + max_literal_size - 1, fresh.bytes.size), false);
    if (leaving < fresh.bytes.size)
        collect(leaving, fresh.bytes.size - leaving, true);
}

void MessageReader::decide(const ReadLimit &read_limit, const RoundPlan &round_plan) {
    MatchState &match_state = _message->match_state;
    if (!match_state.active)
        return;
    before_round();
    if (_detector.decide(match_state, interpretations_for(read_limit), round_plan, _context))
        _context.control.set_timer(Message::idle_timeout);
}

/// Makes room in a full window, once every rule has taken from it what it will need later.
void MessageReader::slide(Window &window) {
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

void MessageReader::clear(Window &window) {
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

void MessageReader::scan_again() {
    _message->wire.scan_again();
    _message->decoded.scan_again();
    scan();
    if (_message->head.present())
        _detector.collect(_message->match_state, _message->head, _context);
}

} // namespace weir::detect::rules
