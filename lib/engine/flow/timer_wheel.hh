// Lists of flows by the tick at which they may be due, linked through the flows themselves.
#pragma once

#include <array>

#include "engine/flow/flow_table.hh"

namespace weir::engine {

using Tick = int64_t;

class TimerWheel {
  public:
    /// About a quarter of a second.
    static constexpr Tick tick_of(Time time) { return time >> 28; }
    static constexpr Time time_of(Tick tick) { return tick << 28; }
    /// About 2.4 hours. Callers file no further ahead, and refile when that tick comes.
    static constexpr Tick horizon = 1 << 15;

    explicit TimerWheel(FlowTable &flows);

    void insert(Slot slot, Tick tick);
    void erase(Slot slot);
    void clear();

    /// The flow filed first at the earliest tick from `from` to `to`, or `no_slot`. Moves `from`
    /// up to that tick.
    Slot first(Tick &from, Tick to);

  private:
    /// Each list is a ring through a head of its own, whose link number has this bit.
    static constexpr uint32_t head_bit = 1U << 31;

    Links &links(uint32_t link) {
        return link & head_bit ? _heads[link ^ head_bit] : _flows[link].links;
    }

    FlowTable &_flows;
    /// A head is valid only while its bit in `_in_use` is set.
    PerFlow<Links> _heads;
    std::array<uint64_t, horizon / 64> _in_use{};
};

} // namespace weir::engine
