// Events themselves, as records in the style of EVE.
#pragma once

#include <string>

#include "output/eve.hh"

namespace weir {

/// Writes each event with the details that its kind has.
class EveEventWriter final : public EveWriter {
  public:
    EveEventWriter(Log &log, std::string_view event_name)
        : EveWriter(log), _name_field(R"(,"event":)" + json_string(event_name)) {}

    void handle(const Event &event, Control &control) override;

  private:
    void add_details(const Event &event);
    void add_states(const Flow &flow);

    std::string _name_field;
};

} // namespace weir
