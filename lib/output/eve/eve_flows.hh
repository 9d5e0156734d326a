// EVE `flow` records.
#pragma once

#include "output/eve/eve.hh"

namespace weir::output {

/// Describes the flow of each event, as it is at that moment.
class EveFlowWriter final : public EveWriter {
  public:
    /// Another subscription, whose fields each record gets under this name.
    struct Addition {
        std::string name;
        NodeId node;
    };

    /// Whether a record may have a member of this name already.
    static bool uses(std::string_view name);

    EveFlowWriter(Log &log, uint16_t seed, std::vector<Addition> additions = {})
        : EveWriter(log), _seed(seed), _additions(std::move(additions)) {}

    void handle(const Event &event, Control &control) override;

  private:
    void add_flow(const Event &event);
    void add_tcp(const Flow &flow);

    uint16_t _seed;
    std::vector<Addition> _additions;
};

} // namespace weir::output
