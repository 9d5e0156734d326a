#include "match/stream_matcher.hh"

#include <algorithm>
#include <tuple>
#include <utility>

namespace weir {

using Match = Matches::Match;

StreamMatcher::StreamMatcher(std::shared_ptr<const PatternSet> patterns, uint32_t flow_capacity,
                             uint64_t memory, MatchCounters &counters)
    : _flow_capacity(flow_capacity), _memory(memory), _counters(counters),
      _current(scanner_for(std::move(patterns))) {}

std::unique_ptr<StreamScanner>
StreamMatcher::scanner_for(std::shared_ptr<const PatternSet> patterns) {
    return std::make_unique<StreamScanner>(std::move(patterns), _flow_capacity, _memory, _counters,
                                           _found);
}

void StreamMatcher::replace(std::shared_ptr<const PatternSet> patterns,
                            std::shared_ptr<const Succession> succession) {
    _previous = std::exchange(_current, scanner_for(std::move(patterns)));
    _succession = std::move(succession);
    drop_previous_if_idle();
}

void StreamMatcher::handle(const Event &event, Control &control) {
    if (_previous)
        scan_with_both(event, control);
    else
        _current->scan(event, control);
    if (!_found.list.empty() || _found.overflowed)
        raise_matches(event, control);
}

void StreamMatcher::forget(uint32_t slot) {
    for (const Direction direction : {to_server, to_client}) {
        _current->forget(slot, direction);
        if (_previous)
            _previous->forget(slot, direction);
    }
    drop_previous_if_idle();
}

/// Each pattern is left to the scanner that has seen more of the stream.
void StreamMatcher::scan_with_both(const Event &event, Control &control) {
    _current->scan(event, control);
    if (!_previous->continues(event))
        return _previous->forget(event.slot, event.direction);

    std::vector<Match> &list = _found.list;
    const auto remove_if = [&](auto is_unwanted) {
        list.erase(std::remove_if(list.begin(), list.end(), is_unwanted), list.end());
    };
    remove_if([&](const Match &match) { return _succession->inherited[match.number]; });
    const size_t first_old = list.size();
    _previous->scan(event, control);
    for (size_t i = first_old; i < list.size(); ++i)
        list[i].number = _succession->new_number[list[i].number];
    remove_if([](const Match &match) { return match.number == Succession::removed; });
}

void StreamMatcher::drop_previous_if_idle() {
    if (_previous && _previous->is_idle())
        _previous.reset();
}

void StreamMatcher::raise_matches(const Event &cause, Control &control) {
    // Hyperscan promises no order.
    std::sort(_found.list.begin(), _found.list.end(), [](const Match &a, const Match &b) {
        return std::tie(a.end, a.number) < std::tie(b.end, b.number);
    });
    Event event = cause;
    for (const Match &match : _found.list) {
        event.signature = &_current->patterns().entries()[match.number].signature;
        event.match_end = match.end;
        control.raise(event);
    }
    _counters.matches += _found.list.size();
    _found.list.clear();
    if (std::exchange(_found.overflowed, false)) {
        ++_counters.limited;
        control.report(Anomaly::match_limit);
    }
}

} // namespace weir
