// TLS in the application layer.
#include "proto/tls/handshake.hh"
#include "proto/tls/record.hh"

namespace weir::proto {
namespace {

struct SharedTls {
    explicit SharedTls(ParserBudget &budget)
        : parser(budget.limits, budget.counters), summaries(budget) {}

    TlsParser parser;
    SummaryPool<TlsDetail> summaries;
};

class TlsConnection final : public Parser {
  public:
    explicit TlsConnection(ParserContext &context)
        : _shared(context.budget().shared<SharedTls>()) {}
    ~TlsConnection() override {
        _shared.parser.release(_flow);
        _shared.summaries.release(_summary);
    }

    void data(Direction direction, const Chunk &chunk, ParserContext &context) override {
        TlsHandshake handshake(_shared.summaries, _summary, context, &_flow);
        _shared.parser.feed(_flow, direction, chunk, handshake, context.is_midstream());
        _shared.summaries.commit(_summary);
        if (_flow.recognised() || _flow.has_begun_hello())
            context.confirm();
        if (_flow.finished())
            context.finish();
    }
    void tunnel_begins(Direction direction) override { _flow.expect_record(direction); }
    void end(ParserContext &context) override {
        TlsHandshake(_shared.summaries, _summary, context, &_flow).end();
    }
    const Transaction *summary() const override { return _shared.summaries.find(_summary); }
    Transaction *current_transaction(Direction direction, Arena &arena) const override {
        const TlsDetail *known = _shared.summaries.find(_summary);
        if (!known && _flow.record_version(direction) == 0)
            return nullptr;
        TlsDetail &now = known ? arena.make<TlsDetail>(*known) : arena.make<TlsDetail>();
        now.of_client = _flow.is_client(direction);
        now.states = _flow.states(direction);
        now.record_version = _flow.record_version(direction);
        now.versions_seen = _flow.versions_seen();
        return &now;
    }

  private:
    SharedTls &_shared;
    TlsFlow _flow{};
    PoolHandle _summary{};
};

/// A handshake may begin at any turn, which finds it after STARTTLS.
Probe probe_tls(const Opening &opening) {
    const bool may_begin = opening.kind == Opening::midstream || may_begin_hello(opening.bytes) ||
                           Preamble::may_begin(opening);
    return may_begin ? Probe::yes : Probe::more;
}

} // namespace

const Protocol &tls_protocol() {
    static const Protocol tls{tls_schema(), probe_tls, parser_type<TlsConnection>()};
    return tls;
}

} // namespace weir::proto
