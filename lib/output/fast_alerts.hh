// Alerts and anomalies as the lines of Snort's `alert_fast`.
#pragma once

#include <string>

#include "output/eve/anomaly_log.hh"
#include "output/line.hh"
#include "output/log.hh"
#include "weir/subscriber.hh"

namespace weir::output {

/// Formats one line at a time.
class FastRecord {
  public:
    explicit FastRecord(Log &log) : _log(log) {}

    /// Without a flow, it names the hosts of the event's packet if `has_hosts`.
    void write(const Event &event, const Signature &signature, bool dropped, bool has_hosts);
    void flush() { _log.flush(); }

  private:
    void add_signature(const Signature &signature);
    void add_text(std::string text);
    void add_ends(const FlowKey &key, unsigned sender, bool has_ports);

    Log &_log;
    Line _line;
};

/// Writes an alert for each event, and marks its flow.
class FastAlertWriter final : public Subscriber {
  public:
    /// `event_name` stands in for the signature of events that have none.
    FastAlertWriter(Log &log, std::string_view event_name)
        : _record(log), _event_name(event_name) {}

    void handle(const Event &event, Control &control) override;
    void flush() override { _record.flush(); }

  private:
    FastRecord _record;
    std::string _event_name;
};

/// An anomaly has the numbers 0:0:0, which no rule can have.
class FastAnomalyWriter final : public AnomalyWriter {
  public:
    explicit FastAnomalyWriter(Log &log) : _record(log) {}

    void write(const Event &error, const Control &control) override;
    void write_verdict(const Event &event, const Control &control,
                       std::string_view element) override;
    void write_omitted(Anomaly anomaly, bool blocked, uint64_t count, Time time) override;
    void flush() override { _record.flush(); }

  private:
    FastRecord _record;
};

} // namespace weir::output
