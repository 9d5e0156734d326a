// EVE `alert` records.
#pragma once

#include <string>
#include <unordered_map>

#include "output/eve/eve.hh"
#include "weir/plan.hh"
#include "weir/schema.hh"

namespace weir::output {

/// What an alert says of an event that has no signature.
Signature signature_for(std::string_view event_name, Anomaly anomaly);

struct AlertSettings {
    uint16_t seed = 0; ///< of the Community ID
    bool has_payload = false;
    Passwords passwords = Passwords::hidden;
    /// The subscription that saves the flow's packets. What it describes is added to the record.
    NodeId capture = Plan::none;
};

/// Writes an alert for each event, and marks its flow.
class EveAlertWriter final : public EveWriter {
  public:
    /// `event_name` stands in for the signature of events that have none.
    EveAlertWriter(Log &log, const AlertSettings &settings, std::string_view event_name);

    void handle(const Event &event, Control &control) override;
    void add_stats(Fields &stats) const override { stats.number("detect.alert", _alerts); }

  private:
    struct Described {
        Signature signature;
        std::string fields;
    };

    const std::string &fields_of(const Signature &signature);
    void add_alert(const Event &event, const Control &control);
    void add_end(std::string_view name, const FlowKey &key, uint8_t end);
    void add_tunnel(const Packet &packet);
    void add_transaction(const Transaction &transaction);
    void add_flow(const Flow &flow);
    void add_payload(const Event &event);

    AlertSettings _settings;
    uint64_t _alerts = 0;
    /// The fields for an event without a signature, by its anomaly.
    std::array<std::string, anomaly_count> _unsigned;
    /// By generator and ID, so that a message is escaped only once.
    std::unordered_map<uint64_t, Described> _described;
    std::string _scratch;
};

} // namespace weir::output
