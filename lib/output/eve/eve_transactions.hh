// The EVE records of application protocols, such as `http` and `dns`.
#pragma once

#include "output/eve/eve.hh"
#include "weir/schema.hh"

namespace weir::output {

/// Adds the members that the schema's table of fields describes to the open JSON object.
void add_eve_fields(JsonWriter json, const Schema &schema, const Transaction &transaction);
/// Adds the object that is named after the schema, and the members that go beside it.
void add_eve_objects(JsonWriter json, const Schema &schema, const Transaction &transaction);

/// Writes the records of the transaction that comes with an event, if any.
class EveTransactionWriter final : public EveWriter {
  public:
    /// With `only_logged`, it leaves out the events that do not complete a record.
    EveTransactionWriter(Log &log, bool only_logged) : EveWriter(log), _only_logged(only_logged) {}

    void handle(const Event &event, Control &control) override;

  private:
    bool _only_logged;
};

} // namespace weir::output
