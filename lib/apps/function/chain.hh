// The functions of one engine, which it sees as one subscriber.
#pragma once

#include <memory>
#include <vector>

#include "apps/function/instance.hh"

namespace weir::apps {

class FunctionChain final : public Subscriber {
  public:
    using Instances = std::vector<std::shared_ptr<FunctionInstance>>;

    /// The one field that it describes itself: the names of its functions.
    static constexpr const char *own_field = "functions";

    /// `named` is for the functions that name no events of their own.
    FunctionChain(const Options &options, EventSet named, FaultReport report);

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    void flush() override;
    /// A function's field `x` is `NAME_x`.
    void describe(uint32_t slot, Fields &fields) const override;

    // Changing the functions takes three steps: `prepare`, `install` and `hand_over`. Only one
    // thread may make a change at a time.

    /// Creates the instances that the chain lacks. The engine may be running. May throw.
    Instances prepare(const Functions &functions) const;
    /// Puts the prepared instances in force while the engine is paused. Its time does not depend on
    /// the number of flows. Returns the instances that were removed, which must live until
    /// `hand_over` is done.
    Instances install(Instances next);
    /// While the engine is paused, moves a few of the flow contexts that no event has moved yet to
    /// the new instances. Returns true when all have been moved.
    bool hand_over();

  private:
    class FunctionControl;

    std::shared_ptr<FunctionInstance> instance_named(const std::string &name) const;
    void on_timer(const Event &event, Control &control);
    void set_alarm(uint32_t slot, Time now, Control &control);

    Options _options;
    EventSet _named;
    FaultReport _report;
    Instances _instances;
    std::string _names;
    uint32_t _slots_seen = 0;    ///< no function has had an event in this slot or a higher one
    uint32_t _slots_unmoved = 0; ///< no predecessor has a context in this slot or a higher one
    /// The engine keeps one timer for each flow, which all functions share. This is the deadline
    /// that it is set for.
    PerFlow<Time> _alarms;
};

} // namespace weir::apps
