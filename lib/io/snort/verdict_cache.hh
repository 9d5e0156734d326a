// When Snort's last verdict on a flow can stand in for its next.
#pragma once

#include <optional>

#include "io/snort/protocol.hh"
#include "weir/flow.hh"

namespace weir::io::snort {

/// Handles count packets in order, and wrap.
inline bool is_before(uint32_t one, uint32_t other) {
    return static_cast<int32_t>(one - other) < 0;
}

/// One flow's WHITELIST or BLACKLIST. All zeros is empty.
///
/// Each direction is cached separately, because Snort gives the same verdict whether it ignores one
/// direction or both.
class VerdictCache {
  public:
    /// How long a verdict is cached, in packet time. Snort must see the flow well within its own
    /// timeout, which is at least 30 s, and it does not announce when it reloads its rules.
    static constexpr Time lifetime = 5 * second;

    struct Question {
        uint32_t handle;
        uint32_t epoch; ///< changes whenever a Snort comes or goes
        Time time;
        Direction direction;
        bool routine; ///< see `OuterHeaders::is_routine`
    };

    /// The cached verdict for a packet. If there is none, Snort must see the packet.
    std::optional<Verdict> ask(const Question &packet) {
        // A SYN, FIN, RST, fragment or irregular packet may change Snort's view of the flow. So
        // clear the cache, and ignore the verdicts on earlier packets that are still to come.
        if (packet.epoch != _epoch || !packet.routine)
            *this = VerdictCache(packet.epoch, packet.handle + !packet.routine);
        const Entry &entry = _entries[packet.direction];
        if (entry.verdict == Verdict::pass || packet.time < entry.time ||
            packet.time - entry.time >= lifetime)
            return std::nullopt;
        return entry.verdict;
    }

    /// Takes Snort's verdict on a packet that was asked about.
    void learn(const Question &packet, Verdict verdict) {
        if (packet.epoch != _epoch || is_before(packet.handle, _first_handle))
            return;
        const bool lasts = verdict == Verdict::whitelist || verdict == Verdict::blacklist;
        _entries[packet.direction] = {packet.time, lasts ? verdict : Verdict::pass};
        _first_handle = packet.handle;
    }

    VerdictCache() = default;

  private:
    struct Entry {
        Time time = 0;
        Verdict verdict = Verdict::pass;
    };

    VerdictCache(uint32_t epoch, uint32_t first_handle)
        : _epoch(epoch), _first_handle(first_handle) {}

    std::array<Entry, 2> _entries{};
    uint32_t _epoch = 0;
    uint32_t _first_handle = 0; ///< verdicts on earlier packets are out of date
};

} // namespace weir::io::snort
