// Keeps back the ends of connections on which Snort may still raise an alert.
//
// Snort inspects the last bytes of a connection that was never closed only when it forgets the
// connection, which may be after the engine has timed it out.
#pragma once

#include <deque>
#include <vector>

#include "weir/engine.hh"

namespace weir::io::snort {

class HeldEnds {
  public:
    /// Beyond this, the oldest is let go. Flows that end with the graph do not count.
    static constexpr size_t capacity = 1 << 16;
    /// A little over the longest that either Snort keeps an idle connection by default.
    static constexpr Time snort_timeout = 3700 * second;

    /// Snort gets round to a timeout only as packets come, and a capture may have none for hours.
    /// So in a replay, ends are kept until Snort has exited.
    explicit HeldEnds(bool is_replay) : _is_replay(is_replay) {}

    /// Returns false if this end need not wait.
    bool hold(const Flow &flow, const Ending &ending) {
        const auto has_bytes = [](const TcpEnd &end) { return end.length() != 0; };
        if (!flow.tracked || ending.reason == EndReason::tcp_reuse ||
            !(has_bytes(flow.tcp[to_server]) || has_bytes(flow.tcp[to_client])) ||
            (flow.tcp[to_server].fin_acked && flow.tcp[to_client].fin_acked))
            return false;
        const Time due = _is_replay ? never : flow.last_time + snort_timeout;
        if (!_is_replay && (flow.phase == Phase::closed || due <= ending.time))
            return false;
        _held.push_back({ending, due});
        _room += ending.reason == EndReason::shutdown || ending.reason == EndReason::reload;
        return true;
    }
    bool empty() const { return _held.empty(); }
    /// Appends the ends that need wait no longer. `never` gives all.
    void take_due(Time now, std::vector<Ending> &endings) {
        for (; !empty() && (_held.size() > _room || _held.front().due <= now); _held.pop_front())
            endings.push_back(_held.front().ending);
    }

  private:
    struct Held {
        Ending ending;
        Time due;
    };

    bool _is_replay;
    size_t _room = capacity;
    std::deque<Held> _held;
};

} // namespace weir::io::snort
