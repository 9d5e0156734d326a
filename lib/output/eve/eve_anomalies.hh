// EVE `anomaly` records.
#pragma once

#include "output/eve/anomaly_log.hh"
#include "output/eve/eve.hh"

namespace weir::output {

class EveAnomalyWriter final : public AnomalyWriter, private EveRecord {
  public:
    EveAnomalyWriter(Log &log, uint16_t seed) : EveRecord(log, seed) {}

    void write(const Event &error, const Control &control) override;
    void write_verdict(const Event &event, const Control &control,
                       std::string_view element) override;
    void write_omitted(Anomaly anomaly, bool blocked, uint64_t count, Time time) override;
    void flush() override { log().flush(); }

  private:
    void open_anomaly(Anomaly anomaly, bool blocked);
};

} // namespace weir::output
