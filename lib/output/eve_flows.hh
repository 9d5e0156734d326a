// EVE `flow` records.
#pragma once

#include "output/eve.hh"

namespace weir {

/// Describes the flow of each event, as it is at that moment.
class EveFlowWriter final : public EveWriter {
  public:
    EveFlowWriter(Log &log, uint16_t seed) : EveWriter(log), _seed(seed) {}

    void handle(const Event &event, Control &control) override;

  private:
    void add_flow(const Event &event);
    void add_tcp(const Flow &flow);

    uint16_t _seed;
};

} // namespace weir
