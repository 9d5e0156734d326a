// The base of a parser of requests and responses that keeps all of its state in one object.
#pragma once

#include "base/lru_pool.hh"
#include "proto/segment_order.hh"
#include "proto/turn_order.hh"
#include "weir/protocol.hh"

namespace weir::proto {

/// It keeps the state under the memory cap, and the two streams in the order in which they were sent.
/// `State` has `footprint()`, `resync()` for when it replaces one that was evicted, and `evict()` for
/// just before it is.
///
/// It also decides when a stream is some other protocol. Until the protocol is confirmed, a direction
/// is ruled out by its first fault, or by a search that goes beyond `ParserLimits::search_depth`.
template <typename State>
class PooledParser : public Parser {
  public:
    /// How much of one direction may wait for the other.
    static constexpr uint64_t most_waiting_bytes = 16 * mebibyte;

    explicit PooledParser(ParserContext &context) : _pool(context.budget().shared<Shared>().pool) {}
    ~PooledParser() override { _pool.destroy(_handle); }

    void data(Direction direction, const Chunk &chunk, ParserContext &context) final {
        Side &side = _sides[direction];
        if (side.is_ruled_out && !_is_confirmed)
            return;
        Entry &entry = find_or_make(context);
        const uint64_t awaited = awaited_offset(direction, context);
        if (entry.order.holds(direction) || (entry.order.empty() && awaited != 0))
            entry.order.hold(direction, chunk, awaited);
        else
            entry.order.pass(direction, chunk, reader(entry, context));
        if (entry.order.footprint() >
            std::min(most_waiting_bytes, context.budget().limits.memory / 4))
            entry.order.release_all(reader(entry, context));
        commit();
        if (!_is_confirmed && _sides[to_server].is_ruled_out && _sides[to_client].is_ruled_out)
            context.finish();
    }
    void close(Direction direction, const Chunk &last, ParserContext &context) final {
        if (last.gap != 0 && _is_confirmed)
            data(direction, {{}, last.offset, last.gap}, context);
        _sides[direction].is_closed = true;
        if (_sides[opposite(direction)].is_closed)
            end(context);
    }
    void end(ParserContext &context) final {
        Entry *entry = _pool.find(_handle);
        if (entry)
            entry->order.release_all(reader(*entry, context));
        flush(entry ? &entry->state : nullptr, context);
        if (entry)
            commit();
    }

  protected:
    /// Reads a chunk. If `is_lost`, that need not begin where a message does. The result matters only
    /// before `confirm`, and is false if this direction is some other protocol.
    virtual bool read(State &, Direction, const Chunk &, bool is_lost, ParserContext &) = 0;
    /// Raises whatever waits for more. The state is null if there is none, or if it was evicted.
    virtual void flush(State *, ParserContext &) {}
    /// A running total of what the transactions in the arena have had on the heap.
    virtual uint64_t raised_footprint(const State &) const { return 0; }
    virtual uint64_t search_depth(ParserContext &context) const {
        return context.budget().limits.search_depth;
    }

    void confirm(ParserContext &context) {
        _is_confirmed = true;
        context.confirm();
    }
    bool is_confirmed() const { return _is_confirmed; }

    const State *find_state() const {
        const Entry *entry = _pool.find(_handle);
        return entry ? &entry->state : nullptr;
    }
    /// Makes it if need be, and reports if an earlier one was evicted. Call `commit` afterwards.
    State &state(ParserContext &context) { return find_or_make(context).state; }
    /// Weighs the state, which may evict others. It is evicted itself if it alone is over the cap.
    void commit() {
        _pool.touch(_handle);
        if (!_pool.is_over_cap())
            return;
        _pool.find(_handle)->state.evict();
        PoolHandle stale = _handle;
        _pool.destroy(stale);
    }

  private:
    struct Entry {
        State state;
        TurnOrder order;

        size_t footprint() const { return state.footprint() + order.footprint(); }
    };
    struct Shared {
        explicit Shared(ParserBudget &budget)
            : pool(budget.limits.memory, budget.counters.evictions, budget.limits.pools,
                   [](Entry &evicted) { evicted.state.evict(); }) {}

        LruPool<Entry> pool;
    };
    struct Side {
        uint64_t bytes = 0; ///< that have been read
        bool is_ruled_out = false;
        bool is_closed = false;
    };

    Entry &find_or_make(ParserContext &context) {
        if (Entry *known = _pool.find(_handle))
            return *known;
        const bool was_evicted = static_cast<bool>(_handle);
        Entry &fresh = _pool.acquire(_handle);
        if (was_evicted)
            fresh.state.resync();
        if (was_evicted && _is_confirmed)
            context.report_uninspected(Anomaly::state_evicted);
        return fresh;
    }

    /// How far the present packet acknowledges the other stream, or 0 if that has been read so far.
    /// Inline, nothing may wait.
    uint64_t awaited_offset(Direction direction, ParserContext &context) const {
        const Event &event = context.event();
        const Direction other = opposite(direction);
        if (!_is_confirmed || _sides[other].is_closed || context.budget().limits.is_inline ||
            event.stream != own_stream || !event.flow->tracked || !carries_chunk(event))
            return 0;
        const uint64_t offset = acknowledged(event).value_or(0);
        return offset > context.offset(other) ? offset : 0;
    }

    uint64_t raised_size(const Entry &entry, ParserContext &context) const {
        return context.arena().used() + raised_footprint(entry.state);
    }

    /// The transactions of chunks that have waited are all in the arena at once, and may be far larger
    /// than their messages. So once they fill the parser's memory, the other chunks become a gap.
    auto reader(Entry &entry, ParserContext &context) {
        const uint64_t limit = raised_size(entry, context) + context.budget().limits.memory;
        return [this, &entry, &context, limit, is_full = false](Direction direction,
                                                                Chunk chunk) mutable {
            if (!is_full && raised_size(entry, context) > limit) {
                is_full = true;
                ++context.budget().counters.oversized;
                context.report_uninspected(Anomaly::message_limit);
            }
            if (is_full)
                chunk = {{}, chunk.offset + chunk.bytes.size, chunk.gap + chunk.bytes.size};
            Side &side = _sides[direction];
            const bool is_lost = side.is_ruled_out || (side.bytes == 0 && context.is_midstream());
            side.bytes += chunk.bytes.size;
            const bool may_be_ours = read(entry.state, direction, chunk, is_lost, context);
            side.is_ruled_out =
                !_is_confirmed && (!may_be_ours || side.bytes > search_depth(context));
        };
    }

    LruPool<Entry> &_pool;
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
