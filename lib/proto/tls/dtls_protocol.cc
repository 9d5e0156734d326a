// DTLS in the application layer. Its events and fields are those of TLS.
#include "proto/tls/dtls_parser.hh"
#include "proto/tls/handshake.hh"
#include "proto/tls/rule_tests.hh"

namespace weir::proto {
namespace {

struct SharedDtls {
    explicit SharedDtls(ParserBudget &budget)
        : parser(budget.limits, budget.counters), summaries(budget) {}

    DtlsParser parser;
    SummaryPool<TlsDetail> summaries;
};

class DtlsConnection final : public Parser {
  public:
    explicit DtlsConnection(ParserContext &context)
        : _shared(context.budget().shared<SharedDtls>()) {}
    ~DtlsConnection() override {
        _shared.parser.release(_flow);
        _shared.summaries.release(_summary);
    }

    void datagram(Direction direction, Bytes payload, bool is_whole,
                  ParserContext &context) override {
        TlsHandshake handshake(_shared.summaries, _summary, context, nullptr);
        _shared.parser.datagram(_flow, direction, payload, handshake, is_whole);
        _shared.summaries.commit(_summary);
        if (_flow.recognised())
            context.confirm();
        if (_flow.finished())
            context.finish();
    }
    void end(ParserContext &context) override {
        TlsHandshake(_shared.summaries, _summary, context, nullptr).end();
    }
    const Transaction *summary() const override { return _shared.summaries.find(_summary); }
    Transaction *current_transaction(Direction direction, Arena &arena) const override {
        const TlsDetail *known = _shared.summaries.find(_summary);
        if (!known)
            return nullptr;
        auto &now = arena.make<TlsDetail>(*known);
        now.of_client = _flow.is_client(direction);
        return &now;
    }

  private:
    SharedDtls &_shared;
    DtlsFlow _flow{};
    PoolHandle _summary{};
};

/// In WebRTC, the handshake follows some datagrams of STUN.
Probe probe_dtls(const Opening &opening) {
    return DtlsParser::may_begin(opening.bytes) ? Probe::yes : Probe::more;
}

} // namespace

const Protocol &dtls_protocol() {
    static const Protocol dtls = [] {
        Protocol made{tls_schema(), probe_dtls, parser_type<DtlsConnection>()};
        made.name = "dtls";
        made.meaning =
            "The handshake of DTLS, on any port. `client_hello` is raised again if the client "
            "repeats its hello with another server name, and every other event at most once.";
        made.events.resize(tls_event::client_state);
        made.tests = certificate_rule_tests();
        made.reads_streams = false;
        made.reads_datagrams = true;
        return made;
    }();
    return dtls;
}

} // namespace weir::proto
