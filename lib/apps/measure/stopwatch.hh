// Times the segments of one stream until they are acknowledged.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "weir/tcp.hh"

namespace weir::apps {

/// A segment is named by the number that acknowledges it.
class Stopwatch {
  public:
    /// Numbers must rise. If all places are taken, the newest is evicted, so that the last segment
    /// of a burst is always timed.
    void start(Seq end, Time now) {
        _count = std::min<size_t>(_count + 1, _ends.size());
        _ends[_count - 1] = end;
        _times[_count - 1] = now;
    }

    /// Karn's rule: a resent segment is not timed. Later segments are dropped too, since their
    /// acknowledgement has to wait for the resent one.
    void cancel_from(Seq resent) {
        while (_count != 0 && _ends[_count - 1] - resent > 0)
            --_count;
    }

    /// The round trip, if `ack` names a timed segment exactly.
    std::optional<Time> stop(Seq ack, Time now) {
        size_t done = 0;
        while (done < _count && _ends[done] - ack <= 0)
            ++done;
        if (done == 0)
            return std::nullopt;
        const Time span = now - _times[done - 1];
        const bool is_exact = _ends[done - 1] == ack;
        std::copy(_ends.begin() + done, _ends.begin() + _count, _ends.begin());
        std::copy(_times.begin() + done, _times.begin() + _count, _times.begin());
        _count -= done;
        return is_exact && span >= 0 ? std::optional(span) : std::nullopt;
    }

  private:
    std::array<Time, 7> _times{};
    std::array<Seq, 7> _ends{};
    uint32_t _count = 0;
};

} // namespace weir::apps
