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

    // A change takes three steps, by one thread at a time.

    /// Makes the instances that it lacks, while the engine runs. May throw.
    Instances prepare(const Functions &functions) const;
    /// While the engine stands still, puts those in force, whatever the number of flows. Returns
    /// the ones that have left, which must last until `hand_over` is done.
    Instances install(Instances next);
    /// While it stands still, moves a few contexts that no event has moved. Returns true when done.
    bool hand_over();

  private:
    class FunctionControl;

    std::shared_ptr<FunctionInstance> instance_named(const std::string &name) const;
    void ring(const Event &event, Control &control);
    void set_alarm(uint32_t slot, Time now, Control &control);

    Options _options;
    EventSet _named;
    FaultReport _report;
    Instances _instances;
    std::string _names;
    uint32_t _slots_seen = 0;    ///< no function has had an event from this slot on
    uint32_t _slots_unmoved = 0; ///< nor has a predecessor a context
    /// The engine has one timer a flow for all functions. This is the deadline that it stands for.
    PerFlow<Time> _alarms;
};

} // namespace weir::apps
