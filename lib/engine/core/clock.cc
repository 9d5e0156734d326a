#include "engine/core/clock.hh"

#include <cstdlib>
#include <utility>

namespace weir::engine {
namespace {

/// A capture whose very last packet jumps is more likely to end in a silence than in a wrong
/// timestamp, unless the jump is this long.
constexpr Time longest_final_silence = 12 * 3600 * second;

} // namespace

Clock::Verdict Clock::observe(Time stamp) {
    if (_support == 0)
        start(stamp);
    if (stamp > _latest + max_step)
        return note_jump(stamp);
    const Verdict of_jumps = refute_jumps();
    const Verdict of_start = follow(stamp);
    return finish(of_start != Verdict::none ? of_start : of_jumps);
}

Clock::Verdict Clock::set(Time stamp) {
    if (_support == 0 || stamp <= _latest + max_step)
        return observe(stamp);
    _jumps.clear();
    follow(stamp);
    return finish(Verdict::confirmed);
}

Clock::Verdict Clock::conclude() {
    if (_jumps.empty())
        return Verdict::none;
    if (_jumps.size() > 1 || _lead < longest_final_silence)
        return set(_jumps.back());
    return finish(refute_jumps());
}

// The first timestamp may be wrong too. The offset keeps the engine's time at or below half of
// `never`, so that it can still advance.
void Clock::start(Time stamp) {
    _latest = stamp;
    _offset = std::min<Time>(never / 2 - stamp, 0);
}

// Once there are enough jumps, the clock moves to the earliest, since only that one is confirmed by
// all the others. It also follows later ones that are within `max_step` of each other.
Clock::Verdict Clock::note_jump(Time stamp) {
    _jumps.insert(std::upper_bound(_jumps.begin(), _jumps.end(), stamp), stamp);
    const bool is_confirmed = _jumps.size() == confirmations;
    if (is_confirmed) {
        auto next = _jumps.begin();
        do
            follow(*next++);
        while (next != _jumps.end() && *next <= _latest + max_step);
        _jumps.erase(_jumps.begin(), next);
    }
    _current = _latest;
    const Verdict verdict = finish(is_confirmed ? Verdict::confirmed : Verdict::none);
    _lead = std::max<Time>(stamp - _latest, 0);
    return verdict;
}

Clock::Verdict Clock::refute_jumps() {
    if (_jumps.empty())
        return Verdict::none;
    const bool is_known = std::abs(_jumps.back() - _refuted) <= max_step;
    _refuted = _jumps.back();
    _jumps.clear();
    return is_known ? Verdict::repeated : Verdict::refuted;
}

Clock::Verdict Clock::follow(Time stamp) {
    if (stamp < _latest - tolerance)
        return follow_behind(stamp);
    _latest = _current = std::max(_latest, stamp);
    _support = std::min(_support + 1, confirmations);
    _disagreement = 0;
    return Verdict::none;
}

Clock::Verdict Clock::follow_behind(Time stamp) {
    const Time step = stamp - _behind;
    // A longer step may be a switch from one lagging timeline to another, so it moves no time.
    if (step > 0 && step <= tolerance)
        _offset += step;
    if (step > 0 || step < -tolerance)
        _behind = stamp;
    _current = _behind;
    if (_support == confirmations || ++_disagreement <= _support)
        return Verdict::none;

    // The capture's first timestamps are outnumbered, so this timeline takes the lead.
    const Time error = std::exchange(_latest, _behind) - _behind;
    _offset += error;
    _support = std::exchange(_disagreement, 0);
    return error > max_step ? Verdict::refuted : Verdict::none;
}

Clock::Verdict Clock::finish(Verdict verdict) {
    _steady = _jumps.empty() && _support == confirmations;
    _lead = 0;
    return verdict;
}

} // namespace weir::engine
