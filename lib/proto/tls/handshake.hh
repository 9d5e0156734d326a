// Turns the messages of a TLS or DTLS handshake into its flow's summary and its events.
#pragma once

#include "proto/summary_pool.hh"
#include "proto/tls/fields.hh"
#include "proto/tls/parser.hh"

namespace weir::proto {

/// An object lives for one call of a parser, which must then commit the summary.
class TlsHandshake final : public TlsHandler {
  public:
    /// `records` is null for DTLS, which has no events for states.
    TlsHandshake(SummaryPool<TlsDetail> &summaries, PoolHandle &summary, ParserContext &context,
                 const TlsFlow *records)
        : _summaries(summaries), _summary(summary), _context(context), _records(records) {}

    void on_hello(const TlsHello &hello) override;
    void on_certificates(const CertificateChain &chain, bool of_client) override;
    void on_key_exchange(bool of_client) override;
    void on_encrypted() override;
    void on_anomaly(Anomaly anomaly) override { _context.report(anomaly); }
    void on_uninspected(Anomaly anomaly) override { _context.report_uninspected(anomaly); }
    /// Nothing more of the handshake can be read.
    void end();

  private:
    TlsSummary &change_summary();
    /// Null if nothing wants the event.
    TlsDetail *detail_for(uint32_t event, bool of_client);
    void raise(uint32_t event, bool of_client);
    void raise_state(uint8_t state, bool of_client);

    SummaryPool<TlsDetail> &_summaries;
    PoolHandle &_summary;
    ParserContext &_context;
    const TlsFlow *_records;
};

} // namespace weir::proto
