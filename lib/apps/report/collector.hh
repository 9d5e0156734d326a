// Fills a digest from one engine's events.
#pragma once

#include "apps/measure/flow_meter.hh"
#include "apps/report/digest.hh"

namespace weir::apps::report {

/// It subscribes to `packet` on the sender's hook.
class Collector final : public Subscriber {
  public:
    static constexpr EventSet also_needs =
        FlowMeter::also_needs | EventKind::orphan | EventKind::error | EventKind::end;

    Collector(const Options &options, Digest &digest) : _meter(options), _digest(digest) {}

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override { _meter.forget(slot); }

    Digest &digest() { return _digest; }

  private:
    void count_frame(const Event &event, Timeline::Series series);
    void measure(const Event &event, Control &control);

    FlowMeter _meter;
    Digest &_digest;
};

} // namespace weir::apps::report
