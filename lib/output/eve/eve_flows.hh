// EVE `flow` records.
#pragma once

#include "output/eve/eve.hh"

namespace weir::output {

/// Whether the flow has shown enough for a parser to name its protocol, as Suricata sees it: any UDP
/// datagram, or bytes in both streams.
bool could_be_named(const Flow &flow);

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

    /// With `marks_failed`, a flow whose protocol nothing has named gets the `app_proto` `failed`.
    EveFlowWriter(Log &log, uint16_t seed, std::vector<Addition> additions = {},
                  bool marks_failed = false)
        : EveWriter(log, seed), _additions(std::move(additions)), _marks_failed(marks_failed) {}

    void handle(const Event &event, Control &control) override;

  private:
    void add_flow(const Event &event);
    void add_tcp(const Flow &flow);

    std::vector<Addition> _additions;
    bool _marks_failed;
};

} // namespace weir::output
