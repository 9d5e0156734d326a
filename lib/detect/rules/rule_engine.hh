// A filter that raises an event for each of Snort's rules that matches.
#pragma once

#include "detect/rules/stream_inspector.hh"

namespace weir::detect::rules {

class RuleEngine final : public Subscriber {
  public:
    /// What it needs besides `data`.
    static constexpr EventSet also_needs =
        EventSet(EventKind::packet, Hook::sender) | EventKind::orphan | EventKind::close;

    struct Counters : RuleCounters {
        proto::ParserCounters http;
    };

    RuleEngine(std::shared_ptr<const RuleIndex> index, std::shared_ptr<Rates> rates,
               const Options &options, const RuleLimits &limits, Counters &counters);

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    SlotArray hot_state() const override { return _streams.flows(); }
    void expect_data(uint32_t slot, Direction direction) const override {
        _streams.expect_data(slot, direction);
    }
    /// Goes on with other rules, between two events. Flowbits, counts and open messages stay.
    void adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner);

  private:
    const RuleGroup &group_for(const Packet &packet, Direction role) const;
    void inspect_in_flow(const Occasion &occasion);
    Direction role_of(const Event &event);
    void inspect(const RuleGroup &group, const Occasion &occasion);

    Detector _detector;
    StreamInspector _streams;
    PerFlow<Direction> _first_directions; ///< of flows that are not TCP
    Inquiry _inquiry;
    Views _views;
    Counters &_counters;
};

} // namespace weir::detect::rules
