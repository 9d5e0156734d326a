// Events themselves, as records in the style of EVE.
#pragma once

#include <string>

#include "output/eve/eve.hh"

namespace weir::output {

/// Writes each event with the details that its kind has.
class EveEventWriter final : public EveWriter {
  public:
    /// With `names_dispatcher`, each record's `event` is that name, a dot, and its kind.
    EveEventWriter(Log &log, std::string_view event_name, bool names_dispatcher = false);

    void handle(const Event &event, Control &control) override;

  private:
    void add_details(const Event &event);
    void add_layer(const Event &event);
    void add_states(const Flow &flow);

    std::array<std::string, event_kind_count> _name_fields;
};

} // namespace weir::output
