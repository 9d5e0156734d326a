// EVE `alert` records.
#pragma once

#include <string>
#include <unordered_map>

#include "output/eve/eve.hh"

namespace weir::output {

/// What an alert says of an event that has no signature.
Signature signature_for(std::string_view event_name, Anomaly anomaly);

/// Writes an alert for each event, and marks its flow.
class EveAlertWriter final : public EveWriter {
  public:
    /// `event_name` stands in for the signature of events that have none.
    EveAlertWriter(Log &log, uint16_t seed, std::string_view event_name);

    void handle(const Event &event, Control &control) override;

  private:
    const std::string &fields_of(const Signature &signature);

    struct Described {
        Signature signature;
        std::string fields;
    };

    uint16_t _seed;
    /// The fields for an event without a signature, by its anomaly.
    std::array<std::string, anomaly_count> _unsigned;
    /// By generator and ID, so that a message is escaped only once.
    std::unordered_map<uint64_t, Described> _described;
};

} // namespace weir::output
