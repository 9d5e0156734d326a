// A parser that keeps all of its state in one object, under the memory cap.
#pragma once

#include "proto/summary_pool.hh"

namespace weir::proto {

/// `Session` has `clear` and `footprint` for the pool, the calls that are passed on below, and:
///
/// - `latest(direction)`: a pointer to the transaction that is being read, or else the last one.
/// - `list_open_files(files)`, for when it is evicted.
/// - `is_confirmed()`, and `resume(is_confirmed)` for a session that replaces an evicted one.
template <typename Session>
class SessionParser : public Parser {
  public:
    explicit SessionParser(ParserContext &context) : _sessions(context.budget().shared<Pool>()) {}
    ~SessionParser() override { _sessions.release(_handle); }

    void data(Direction direction, const Chunk &chunk, ParserContext &context) override {
        change(context, [&](Session &session) { session.data(direction, chunk, context); });
    }
    void close(Direction direction, const Chunk &end, ParserContext &context) override {
        change(context, [&](Session &session) { session.close(direction, end, context); });
    }
    void end(ParserContext &context) override {
        change(context, [&](Session &session) { session.end(context); });
    }
    const Transaction *summary() const override {
        const Session *session = _sessions.find(_handle);
        return session && _was_confirmed ? session->latest(to_server) : nullptr;
    }
    Transaction *current_transaction(Direction direction, Arena &arena) const override {
        const Session *session = _sessions.find(_handle);
        const auto *latest = session && _was_confirmed ? session->latest(direction) : nullptr;
        return latest ? &arena.make<std::decay_t<decltype(*latest)>>(*latest) : nullptr;
    }

  protected:
    template <typename Call>
    void change(ParserContext &context, Call &&call) {
        const bool was_evicted = _handle && !_sessions.find(_handle);
        if (was_evicted) {
            _handle = {};
            if (_was_confirmed)
                context.report_uninspected(Anomaly::state_evicted);
            for (const StreamId file : std::exchange(_orphans, {}))
                context.close_file(file, {});
        }
        Entry &session = _sessions.change(_handle, context);
        session.orphans = &_orphans;
        if (was_evicted)
            session.resume(_was_confirmed);
        call(session);
        _was_confirmed = session.is_confirmed();
        if (_was_confirmed) // again, for a client that has only now begun to read the flow
            context.confirm();
        _sessions.commit(_handle);
    }

  private:
    struct Entry : Session {
        std::vector<StreamId> *orphans = nullptr; ///< its parser's
    };
    struct Pool : SummaryPool<Entry> {
        explicit Pool(ParserBudget &budget)
            : SummaryPool<Entry>(
                  budget, [](Entry &evicted) { evicted.list_open_files(*evicted.orphans); }) {}
    };

    Pool &_sessions;
    std::vector<StreamId> _orphans; ///< the files that an evicted session has left open
    PoolHandle _handle{};
    bool _was_confirmed = false;
};

} // namespace weir::proto
