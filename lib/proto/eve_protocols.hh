// EVE `http`, `tls` and `dns` records.
#pragma once

#include "output/eve/eve.hh"

namespace weir::proto {

struct DnsDetail;
struct HttpDetail;
struct TlsSummary;

/// Writes the record that an event's detail calls for, if any.
class EveProtocolWriter final : public output::EveWriter {
  public:
    explicit EveProtocolWriter(output::Log &log) : output::EveWriter(log) {}

    void handle(const Event &event, Control &control) override;

  private:
    void write(const HttpDetail &http, const Event &event, const Control &control);
    void write(const TlsSummary &tls, const Event &event, const Control &control);
    void write(const DnsDetail &dns, const Event &event, const Control &control);
};

} // namespace weir::proto
