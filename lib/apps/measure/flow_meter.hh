// Measures every TCP flow that it is subscribed to.
#pragma once

#include <string>
#include <vector>

#include "apps/measure/connection_meter.hh"
#include "weir/monitor.hh"

namespace weir::apps {

/// It subscribes to `packet` on the sender's hook.
class FlowMeter final : public TcpMeter {
  public:
    static constexpr EventSet also_needs = EventKind::rexmit;
    /// The names that `describe` may give.
    static std::vector<std::string> fields();

    explicit FlowMeter(const Options &options) : _meters(options.flows.capacity) {}

    void handle(const Event &event, Control &) override;
    void forget(uint32_t slot) override { _meters.erase(slot); }
    void describe(uint32_t slot, Fields &fields) const override;
    const TcpMeasures *measures(uint32_t slot) const override;

  private:
    Contexts<ConnectionMeter> _meters;
};

} // namespace weir::apps
