// The engine's time, which never runs backwards.
#pragma once

#include <algorithm>

#include "weir/bytes.hh"

namespace weir {

/// Follows the latest timestamp. Packets that are far behind it, as in joined captures or after one
/// wrong stamp, are on a timeline of their own, and their progress moves the clock too. Otherwise
/// nothing would time out until they had caught up.
class Clock {
  public:
    /// Returns the engine's time at a packet with this timestamp.
    Time observe(Time stamp) {
        if (stamp >= _latest - tolerance) {
            _latest = _current = std::max(_latest, stamp);
        } else {
            const Time step = stamp - _behind;
            // A longer step may be a switch between several such timelines.
            if (step > 0 && step <= tolerance)
                _offset += step;
            if (step > 0 || step < -tolerance)
                _behind = stamp;
            _current = _behind;
        }
        return std::min(_latest + _offset, never - 1);
    }

    /// The timestamp that the packets now arriving would have had at an engine's time.
    Time stamp_at(Time time) const {
        return std::max<Time>(time - (_latest + _offset - _current), 0);
    }

  private:
    static constexpr Time tolerance = 10 * second;

    Time _latest = 0;
    Time _behind = 0;  ///< the latest stamp of the timeline that is behind
    Time _current = 0; ///< one of those two
    Time _offset = 0;  ///< how far that timeline has moved the clock
};

} // namespace weir
