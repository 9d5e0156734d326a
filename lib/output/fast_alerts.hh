// Alerts as the lines of Snort's `alert_fast`.
#pragma once

#include <string>

#include "output/line.hh"
#include "output/log_file.hh"
#include "weir/subscriber.hh"

namespace weir {

/// Writes an alert for each event, and marks its flow.
class FastAlertWriter final : public Subscriber {
  public:
    /// `event_name` stands in for the signature of events that have none.
    FastAlertWriter(Log &log, std::string_view event_name) : _log(log), _event_name(event_name) {}

    void handle(const Event &event, Control &control) override;
    void flush() override { _log.flush(); }

  private:
    void add_signature(const Signature &signature);
    void add_text(std::string text);
    void add_ends(const FlowKey &key, unsigned sender, bool has_ports);

    Log &_log;
    std::string _event_name;
    Line _line;
};

} // namespace weir
