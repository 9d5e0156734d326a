// TLS in the application layer.
#include "proto/summary_pool.hh"
#include "proto/tls/fields.hh"
#include "proto/tls/parser.hh"

namespace weir::proto {
namespace {

struct SharedTls {
    explicit SharedTls(ParserBudget &budget)
        : parser(budget.limits, budget.counters), summaries(budget) {}

    TlsParser parser;
    SummaryPool<TlsDetail> summaries;
};

class TlsConnection final : public Parser, private TlsHandler {
  public:
    explicit TlsConnection(ParserContext &context)
        : _shared(context.budget().shared<SharedTls>()) {}
    ~TlsConnection() override {
        _shared.parser.release(_flow);
        _shared.summaries.release(_summary);
    }

    void data(Direction direction, const Chunk &chunk, ParserContext &context) override {
        _context = &context;
        _shared.parser.feed(_flow, direction, chunk, *this, context.is_midstream());
        _shared.summaries.commit(_summary);
        if (_flow.recognised())
            context.confirm();
        if (_flow.finished())
            context.finish();
    }
    void tunnel_begins(Direction direction) override { _flow.expect_record(direction); }
    void end(ParserContext &context) override {
        _context = &context;
        if (TlsDetail *known = _shared.summaries.find(_summary))
            end_handshake(*known);
    }
    const Transaction *summary() const override { return _shared.summaries.find(_summary); }

  private:
    void on_hello(const TlsHello &hello) override {
        TlsDetail &detail = change_summary();
        TlsSummary &known = detail.summary;
        const std::vector<std::string_view> alpns = hello.alpns();
        if (hello.of_client) {
            known.client_version = hello.version();
            known.server_name = hello.server_name;
            known.client_alpns.assign(alpns.begin(), alpns.end());
            known.ja3_text = hello.ja3_text();
            known.ja4 = hello.ja4();
        } else {
            known.version = hello.version();
            known.cipher = hello.ciphers.be16(0);
            known.alpn = alpns.empty() ? "" : alpns.front();
            known.ja3s_text = hello.ja3_text();
        }
        raise(hello.of_client ? tls_event::client_hello : tls_event::server_hello, detail);
    }
    void on_certificate(Bytes certificate) override {
        if (_context->wanted(tls_event::handshake))
            change_summary().summary.certificate = certificate.text();
    }
    void on_encrypted() override {
        TlsDetail &known = change_summary();
        known.summary.encrypted = true;
        end_handshake(known);
        raise(tls_event::encrypted, known);
    }
    void on_anomaly(Anomaly anomaly) override { _context->report(anomaly); }
    void on_uninspected(Anomaly anomaly) override { _context->report_uninspected(anomaly); }

    TlsDetail &change_summary() { return _shared.summaries.change(_summary, *_context); }
    void raise(uint32_t event, const TlsDetail &known) {
        if (_context->wanted(event))
            _context->raise(event, _context->arena().make<TlsDetail>(known));
    }
    void end_handshake(TlsDetail &known) {
        if (known.summary.client_version != 0 || known.summary.version != 0)
            raise(tls_event::handshake, known);
        known.drop_certificate();
    }

    SharedTls &_shared;
    TlsFlow _flow{};
    PoolHandle _summary{};
    ParserContext *_context = nullptr; ///< of the present call
};

/// A handshake may begin at any turn, which finds it after STARTTLS.
Probe probe_tls(const Opening &opening) {
    constexpr uint8_t handshake_record = 22;
    const bool may_begin = opening.kind == Opening::midstream ||
                           opening.bytes[0] == handshake_record || Preamble::may_begin(opening);
    return may_begin ? Probe::yes : Probe::more;
}

} // namespace

const Protocol &tls_protocol() {
    static const Protocol tls{tls_schema(), probe_tls, parser_type<TlsConnection>()};
    return tls;
}

} // namespace weir::proto
