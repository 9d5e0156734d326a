// The engine's time, which never runs backwards and does not follow a wrong timestamp.
#pragma once

#include <algorithm>
#include <vector>

#include "weir/bytes.hh"

namespace weir::engine {

/// Follows the latest timestamp. It depends on nothing but the sequence of timestamps, so engines
/// that share a capture keep the same time.
///
/// A step forward of more than `max_step` is a jump: either a silence or a wrong timestamp. The
/// clock waits until `confirmations` packets in a row have jumped, and forgets them if one comes
/// that has not.
///
/// Packets that are far behind, as in joined captures, are on a timeline of their own, and their
/// progress moves the clock too. Otherwise nothing would time out until they had caught up.
class Clock {
  public:
    static constexpr Time max_step = 600 * second;
    static constexpr size_t confirmations = 32;

    enum class Verdict : uint8_t {
        none,
        confirmed, ///< the clock has followed a jump
        refuted,   ///< the timestamps that jumped were wrong
        repeated   ///< like `refuted`, but timestamps near these were refuted before
    };

    Time now() const { return std::min(_latest + _offset, never - 1); }

    /// Takes a timestamp that is near the last one. Returns false for any other, which must then go
    /// to `observe`.
    bool try_step(Time stamp) {
        if (!_steady || stamp < _latest - tolerance || stamp > _latest + max_step)
            return false;
        _latest = _current = std::max(_latest, stamp);
        return true;
    }
    Verdict observe(Time stamp);
    /// Takes a time that needs no confirmation, such as the system's.
    Verdict set(Time stamp);
    /// Decides about a jump after which no more packets will come.
    Verdict conclude();

    /// How far the latest timestamp is ahead of the clock, if it is an unconfirmed jump; else 0.
    Time lead() const { return _lead; }
    /// How far the engine's time has moved away from the timestamps. It stays 0 unless they step back.
    Time drift() const { return _offset; }
    /// Whether the latest packet was on a timeline that is behind.
    bool is_behind() const { return _current != _latest; }
    /// The highest timestamp that may be right.
    Time newest_stamp() const { return _jumps.empty() ? _latest : _jumps.back(); }

    /// The timestamp that the packets now arriving would have had at an engine's time.
    Time stamp_at(Time time) const {
        return std::max<Time>(time - (_latest + _offset - _current), 0);
    }

  private:
    /// How far packets may be out of order.
    static constexpr Time tolerance = 10 * second;

    void start(Time stamp);
    Verdict note_jump(Time stamp);
    Verdict refute_jumps();
    Verdict follow(Time stamp);
    Verdict follow_behind(Time stamp);
    Verdict finish(Verdict verdict);

    Time _latest = 0;
    Time _current = 0;    ///< `_latest` or `_behind`, whichever the last packet was near
    Time _offset = 0;     ///< from `_latest` to the engine's time
    bool _steady = false; ///< no jump is open, and the first timestamp has been confirmed
    Time _lead = 0;
    Time _behind = 0;         ///< the latest stamp of the timeline that is behind
    std::vector<Time> _jumps; ///< unconfirmed, in ascending order
    Time _refuted = 0;        ///< the last stamp that proved wrong
    size_t _support = 0;      ///< packets on the leading timeline, until there are enough
    size_t _disagreement = 0; ///< packets in a row that were behind it
};

} // namespace weir::engine
