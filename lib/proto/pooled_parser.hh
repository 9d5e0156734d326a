// The base of a parser that keeps all of its state in one object, under the memory cap.
#pragma once

#include "base/lru_pool.hh"
#include "weir/protocol.hh"

namespace weir::proto {

/// `State` has `footprint()`, `resync()` for when it replaces one that was evicted, and `evict()`
/// for just before it is.
///
/// It also decides when a stream is some other protocol. Until the protocol is confirmed, a direction
/// is ruled out by its first fault, or by a search that goes beyond `ParserLimits::search_depth`.
template <typename State>
class PooledParser : public Parser {
  public:
    explicit PooledParser(ParserContext &context) : _pool(context.budget().shared<Shared>().pool) {}
    ~PooledParser() override { _pool.destroy(_handle); }

    void data(Direction direction, const Chunk &chunk, ParserContext &context) final {
        Side &side = _sides[direction];
        if (side.is_ruled_out && !_is_confirmed)
            return;
        const bool is_first = std::exchange(side.searched, side.searched + chunk.bytes.size) == 0;
        const bool is_lost =
            std::exchange(side.is_ruled_out, false) || (is_first && context.is_midstream());
        const bool may_be_ours = read(state(context), direction, chunk, is_lost, context);
        commit();
        if (_is_confirmed)
            return;
        side.is_ruled_out = !may_be_ours || side.searched > search_depth(context);
        if (_sides[to_server].is_ruled_out && _sides[to_client].is_ruled_out)
            context.finish();
    }

  protected:
    /// Reads a chunk. If `is_lost`, that need not begin where a message does. The result matters only
    /// before `confirm`, and is false if this direction is some other protocol.
    virtual bool read(State &, Direction, const Chunk &, bool is_lost, ParserContext &) = 0;
    virtual uint64_t search_depth(ParserContext &context) const {
        return context.budget().limits.search_depth;
    }

    void confirm(ParserContext &context) {
        _is_confirmed = true;
        context.confirm();
    }
    bool is_confirmed() const { return _is_confirmed; }

    /// Null if there is none yet, or if it was evicted.
    State *find_state() const { return _pool.find(_handle); }
    /// Makes it if need be, and reports if an earlier one was evicted. Call `commit` afterwards.
    State &state(ParserContext &context) {
        if (State *known = find_state())
            return *known;
        const bool was_evicted = static_cast<bool>(_handle);
        State &fresh = _pool.acquire(_handle);
        if (was_evicted)
            fresh.resync();
        if (was_evicted && _is_confirmed)
            context.report_uninspected(Anomaly::state_evicted);
        return fresh;
    }
    /// Weighs the state, which may evict others. It is evicted itself if it alone is over the cap.
    void commit() {
        _pool.touch(_handle, [](State &other) { other.evict(); });
        if (!_pool.is_over_cap())
            return;
        find_state()->evict();
        PoolHandle stale = _handle;
        _pool.destroy(stale);
    }

  private:
    struct Shared {
        explicit Shared(ParserBudget &budget)
            : pool(budget.limits.memory, budget.counters.evictions) {}

        LruPool<State> pool;
    };
    struct Side {
        uint64_t searched = 0;
        bool is_ruled_out = false;
    };

    LruPool<State> &_pool;
    PoolHandle _handle{};
    std::array<Side, 2> _sides;
    bool _is_confirmed = false;
};

/// A probe's answer for a protocol whose streams begin with its first message. In a stream whose
/// start was not seen, each turn gets another try.
inline Probe probe_answer(const Opening &opening, bool may_begin) {
    return may_begin ? Probe::yes : opening.kind == Opening::start ? Probe::no : Probe::more;
}

} // namespace weir::proto
