#include "engine/flow/timer_wheel.hh"

namespace weir::engine {

TimerWheel::TimerWheel(FlowTable &flows) : _flows(flows), _heads(horizon) {}

void TimerWheel::insert(Slot slot, Tick tick) {
    const uint32_t list = tick % horizon;
    const uint32_t head = list | head_bit;
    const uint64_t bit = uint64_t{1} << list % 64;
    if (!(_in_use[list / 64] & bit)) {
        _in_use[list / 64] |= bit;
        _heads[list] = {head, head};
    }
    const uint32_t last = _heads[list].previous;
    _flows[slot].links = {last, head};
    links(last).next = slot;
    _heads[list].previous = slot;
}

void TimerWheel::erase(Slot slot) {
    const auto [previous, next] = _flows[slot].links;
    links(previous).next = next;
    links(next).previous = previous;
    if (previous == next) {
        const uint32_t list = next ^ head_bit;
        _in_use[list / 64] &= ~(uint64_t{1} << list % 64);
    }
}

void TimerWheel::clear() {
    _in_use.fill(0);
}

Slot TimerWheel::first(Tick &from, Tick to) {
    while (from <= to) {
        const uint32_t list = from % horizon;
        const uint64_t ahead = _in_use[list / 64] >> list % 64;
        if (ahead & 1)
            return _heads[list].next;
        from += ahead != 0 ? __builtin_ctzll(ahead) : 64 - list % 64;
    }
    return no_slot;
}

} // namespace weir::engine
