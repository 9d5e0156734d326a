// The TLS parser as a filter.
#pragma once

#include "proto/parser_filter.hh"
#include "proto/tls/parser.hh"

namespace weir::proto {

/// What a handshake has shown. What it has not is empty.
struct TlsSummary {
    uint16_t version = 0; ///< the server's choice
    uint16_t cipher = 0;
    uint16_t client_version = 0; ///< the highest that was offered
    std::string server_name;
    std::string ja3_text, ja3s_text, ja4;
    std::vector<std::string> client_alpns;
    std::string alpn;        ///< the server's choice, which TLS 1.3 hides
    std::string certificate; ///< in DER; it is there for `handshake` only
    bool encrypted = false;

    void clear() { *this = {}; }
    size_t footprint() const;
};

struct TlsDetail final : Detail {
    TlsSummary summary;
};

class TlsFilter final : public ParserFilter<TlsParser, TlsFlow, TlsHandler, TlsSummary> {
  public:
    enum Branch : uint8_t { client_hello, server_hello, handshake, encrypted };

    static constexpr EventSet also_needs = EventKind::end;
    static std::vector<std::string> branches();
    static std::vector<std::string> fields();

    TlsFilter(uint32_t capacity, const ParserLimits &limits, ParserCounters &counters)
        : ParserFilter(capacity, limits, counters) {}

    void handle(const Event &event, Control &control) override;
    void describe(uint32_t slot, Fields &fields) const override;

  private:
    void on_hello(const TlsHello &hello) override;
    void on_certificate(Bytes certificate) override;
    void on_encrypted() override;
    void on_uninspected(Anomaly anomaly) override;

    void raise_with(Branch branch, const TlsSummary &known);
    void end_handshake(TlsSummary &known);

    Loans<TlsDetail> _details;
};

} // namespace weir::proto
