#include "engine/core/memory_cap.hh"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace weir::engine {
namespace {

// In per cent of the cap. The flow table never returns memory to the system, so its limit must
// leave room for buffers.
constexpr uint64_t baseline_limit = 65;
constexpr uint64_t table_limit = 75;
constexpr uint64_t low_watermark = 85;
constexpr uint64_t buffer_limit = 92;
constexpr uint64_t reserve_of_each_kind = 3;
constexpr uint64_t reserve_of_table = 5;

/// A record and its place in the index.
constexpr uint64_t flow_cost = 208;
/// More than a packet adds outside the buffers, on average.
constexpr uint64_t growth_per_packet = 16 << 10;

} // namespace

MemoryCap::MemoryCap(const Options &options, Shrinkable &engine)
    : _cap(options.memory_cap), _threads(options.threads), _gauge(options.gauge), _engine(engine) {
    if (!_gauge)
        throw std::invalid_argument("a memory cap needs a gauge");
    if (_gauge->baseline == 0)
        _gauge->baseline = _gauge->resident();
    if (_gauge->baseline > percent(baseline_limit))
        throw std::invalid_argument(
            fmt::format("the process takes {} MB before its first packet, which leaves too little "
                        "of its memory cap of {} MB; give it a MEMORY of at least {} MB",
                        _gauge->baseline / mebibyte + 1, _cap / mebibyte,
                        _gauge->baseline / baseline_limit * 100 / mebibyte + 2));
}

uint64_t MemoryCap::most_flows() const {
    return percent(table_limit) / flow_cost / _threads;
}

void MemoryCap::publish(uint64_t buffered) {
    _gauge->buffered += buffered - std::exchange(_published, buffered);
    _most_buffered = std::max(_most_buffered, buffered);
}

uint64_t MemoryCap::trimmed() {
    _gauge->trim();
    _most_buffered = 0;
    publish(_engine.buffered());
    return _gauge->resident();
}

void MemoryCap::read_gauge(uint64_t packets) {
    _reclaim_requests_seen = _gauge->reclaim_requests;
    publish(_engine.buffered());
    uint64_t resident = _published + percent(2) < _most_buffered ? trimmed() : _gauge->resident();
    _after_reclaim = std::min(_after_reclaim, resident);
    if (resident > std::max(percent(buffer_limit), _after_reclaim))
        _after_reclaim = resident = reclaim(resident);
    else if (resident < percent(low_watermark))
        _engine.relax();

    _engine.freeze_table(resident > percent(table_limit) + _gauge->buffered,
                         percent(reserve_of_table) / flow_cost / _threads);

    const uint64_t lasting = resident - std::min<uint64_t>(_gauge->buffered, resident);
    const uint64_t room =
        std::min(percent(buffer_limit) - std::min(percent(buffer_limit), resident),
                 percent(table_limit) - std::min(percent(table_limit), lasting));
    const uint64_t allowance = std::max(room / 2, percent(1)) / _threads;
    _next_packets = packets + allowance / growth_per_packet;
    _next_buffered = _published + allowance;
}

// This engine's part of the bytes to free, in proportion to what it has buffered. An engine that
// holds less than half of the average frees nothing. Otherwise an engine could evict legitimate
// streams while other engines still held the data of a flood.
uint64_t MemoryCap::own_part(uint64_t excess) const {
    const uint64_t all = _gauge->buffered;
    if (_published >= all)
        return excess;
    return _published < all / _threads / 2 ? 0 : __uint128_t{excess} * _published / all;
}

uint64_t MemoryCap::reclaim(uint64_t resident) {
    const uint64_t excess = resident - percent(buffer_limit - 1);
    // Ask the other engines to reclaim too, since one that gets no packets would not check.
    if (_published < _gauge->buffered)
        _reclaim_requests_seen = ++_gauge->reclaim_requests;
    _engine.shed(resident > _cap ? excess : own_part(excess),
                 percent(reserve_of_each_kind) / _threads);
    resident = trimmed();
    if (resident <= _cap)
        return resident;
    _engine.evict(static_cast<double>(resident - percent(99)) / static_cast<double>(resident));
    return trimmed();
}

} // namespace weir::engine
