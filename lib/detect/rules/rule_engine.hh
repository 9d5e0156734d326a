// A filter that raises an event for each rule that matches.
#pragma once

#include "detect/rules/transaction_inspector.hh"

namespace weir::detect::rules {

class RuleEngine final : public LayerClient {
  public:
    /// The events that the engine needs besides stream data, which the application layer delivers.
    static constexpr EventSet also_needs =
        EventSet(EventKind::packet, Hook::sender) | EventKind::orphan;

    struct Counters : RuleCounters {
        ParserCounters parsers;
        uint64_t packets = 0;
    };

    /// What it asks of the application layer.
    static LayerRequest layer_request(const RuleLimits &limits);

    RuleEngine(std::shared_ptr<const RuleIndex> index, std::shared_ptr<HostState> hosts,
               const Options &options, const RuleLimits &limits, Counters &counters);

    void handle(const Event &event, Control &control) override;
    bool has_stream_listener() const override { return true; }
    StreamListener *before_parsing(const Event &event, Control &control) override {
        return _streams.before_parsing(event, control);
    }
    void after_datagram(const Event &event, Control &control) override {
        inspect_packet(event, control);
        _led.reset();
    }
    void forget(uint32_t slot) override;
    void stand_in_for(const Subscriber &successor) override {
        _detector.take_budgets(dynamic_cast<const RuleEngine &>(successor)._detector);
    }
    SlotArray hot_state() const override { return _streams.flows(); }
    void expect_parsing(uint32_t slot, Direction direction) const override {
        _streams.expect_parsing(slot, direction);
    }
    void expect_data(uint32_t slot, Direction direction) const override {
        _streams.expect_data(slot, direction);
    }
    /// Switches to another rule set. Call it between two events. Flowbits, counts and open messages
    /// are kept.
    void adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner);

  private:
    /// The generation of rules, plus one, under which each direction has had its packet for the rules
    /// that are evaluated once.
    struct Occasions {
        std::array<uint8_t, 2> first_packet, detection;
    };
    using OnceGroups = std::array<const RuleGroup *, 2>; ///< either may be null

    /// What `decide_leading` has done for the datagram that is being parsed.
    struct Lead {
        std::vector<RuleId> fired;
        bool passed;
    };

    bool decide_leading(MatchContext context);
    void inspect_packet(const Event &event, Control &control);
    const RuleGroup &group_for(const Packet &packet, Direction role) const;
    void inspect_in_flow(const MatchContext &context, const OnceGroups &once);
    Direction role_of(const Event &event);
    OnceGroups occasions_of(const Event &event, bool uses_up);
    void inspect(const RuleGroup &group, const MatchContext &context, const OnceGroups &once,
                 const RoundPlan &round_plan = {});

    Detector _detector;
    StreamInspector _streams;
    TransactionInspector _transactions;
    PerFlow<Direction> _first_directions; ///< of flows that are not TCP
    PerFlow<Occasions> _occasions;
    bool _has_used_occasions = false;
    std::optional<Lead> _led;
    bool _is_reloaded = false; ///< since the latest packet
    /// The flows that began until then have their next packets taken for first ones.
    Time _reload_time = -1;
    MatchState _match_state;
    Head _head;
    Views _views;
    Counters &_counters;
};

} // namespace weir::detect::rules
