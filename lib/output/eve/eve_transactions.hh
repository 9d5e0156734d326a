// The EVE records of application protocols, such as `http` and `dns`.
#pragma once

#include <vector>

#include "output/eve/eve.hh"
#include "weir/schema.hh"

namespace weir::output {

using OmittedFields = std::vector<const FieldSpec *>;

/// Adds the members that the schema's table of fields describes to the open JSON object.
void add_eve_fields(JsonWriter json, const Schema &schema, const Transaction &transaction,
                    Passwords passwords = Passwords::hidden);
/// Adds the transaction's object to a record, and those of its fields that are logged beside it.
void add_eve_objects(JsonWriter json, const Schema &schema, const Transaction &transaction,
                     Passwords passwords = Passwords::hidden, const OmittedFields &omitted = {});
/// Adds the objects of a transaction and of its carriers, in the form that an alert has them.
void add_alert_objects(JsonWriter json, const Transaction &transaction, Passwords passwords);

/// Writes the records of the transaction that comes with an event, if any.
class EveTransactionWriter final : public EveWriter {
  public:
    /// With `only_logged`, it leaves out the events that do not complete a record.
    EveTransactionWriter(Log &log, bool only_logged, uint16_t seed = 0,
                         Passwords passwords = Passwords::hidden, OmittedFields omitted = {})
        : EveWriter(log, seed), _only_logged(only_logged), _passwords(passwords),
          _omitted(std::move(omitted)) {}

    void handle(const Event &event, Control &control) override;
    void add_stats(Fields &stats) const override;

  private:
    struct Count {
        const Schema *schema;
        uint8_t transport;
        uint64_t transactions;
    };

    void count(const Schema &schema, uint8_t transport);

    bool _only_logged;
    Passwords _passwords;
    OmittedFields _omitted;
    std::vector<Count> _counts;
};

} // namespace weir::output
