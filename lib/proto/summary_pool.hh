// What the parsers of one protocol remember of their flows, under the memory cap.
#pragma once

#include "base/lru_pool.hh"
#include "weir/protocol.hh"

namespace weir::proto {

/// `Summary` has `clear` and `footprint`. A parser holds a handle, and ends each call with `commit`.
template <typename Summary>
class SummaryPool {
  public:
    explicit SummaryPool(ParserBudget &budget, void (*on_eviction)(Summary &) = nullptr)
        : _pool(budget.limits.summary_memory, budget.counters.evictions, budget.limits.pools,
                on_eviction) {}

    /// Null if there is none, or if it was evicted.
    Summary *find(PoolHandle handle) const { return _pool.find(handle); }
    /// Makes it if need be, and reports if an earlier one was evicted.
    Summary &change(PoolHandle &handle, ParserContext &context) {
        _has_changed = true;
        if (Summary *known = find(handle))
            return *known;
        if (handle)
            context.report(Anomaly::state_evicted);
        Summary &fresh = _pool.acquire(handle);
        fresh.clear();
        return fresh;
    }
    /// Weighs the summary if it has changed, which may evict others.
    void commit(PoolHandle handle) {
        if (std::exchange(_has_changed, false))
            _pool.touch(handle);
    }
    void prefetch(PoolHandle handle) const { _pool.prefetch(handle); }
    void release(PoolHandle &handle) { _pool.release(handle); }

  private:
    LruPool<Summary> _pool;
    bool _has_changed = false;
};

} // namespace weir::proto
