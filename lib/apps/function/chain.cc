#include "apps/function/chain.hh"

#include <algorithm>
#include <utility>

#include "engine/event/forwarding_control.hh"
#include "base/small_pages.hh"

namespace weir::apps {
namespace {

constexpr uint32_t slots_per_step = 16;

class PrefixedFields final : public Fields {
  public:
    PrefixedFields(const std::string &prefix, Fields &fields) : _prefix(prefix), _fields(fields) {}

    void number(std::string_view name, uint64_t value) override {
        _fields.number(full(name), value);
    }
    void flag(std::string_view name, bool value) override { _fields.flag(full(name), value); }
    void text(std::string_view name, std::string_view value) override {
        _fields.text(full(name), value);
    }

  private:
    std::string full(std::string_view name) const { return (_prefix + '_').append(name); }

    const std::string &_prefix;
    Fields &_fields;
};

} // namespace

/// Gives each function a timer and a subscription of its own, where the engine knows only one.
class FunctionChain::FunctionControl final : public ForwardingControl {
  public:
    FunctionControl(Control &engine, const Event &event, Time now)
        : ForwardingControl(engine), _event(event), _now(now) {}

    void call(FunctionInstance &instance) {
        _caller = &instance;
        instance.handle(_event, *this);
    }
    bool timers_changed() const { return _timers_changed; }

    void set_timer(Time span) override {
        set_deadline(_now + std::clamp(span, microsecond, never - 1));
    }
    void cancel_timer() override { set_deadline(0); }
    void subscribe(NodeId node) override {
        node == self() ? set_subscribed(true) : ForwardingControl::subscribe(node);
    }
    void unsubscribe(NodeId node) override {
        node == self() ? set_subscribed(false) : ForwardingControl::unsubscribe(node);
    }

  private:
    void set_deadline(Time deadline) {
        if (!_event.flow || _caller->deadline(_event.slot) == deadline)
            return;
        _caller->set_deadline(_event.slot, deadline);
        _timers_changed = true;
    }
    void set_subscribed(bool on) {
        if (_event.flow)
            _caller->set_subscribed(_event.slot, on);
    }

    const Event &_event;
    Time _now;
    FunctionInstance *_caller = nullptr;
    bool _timers_changed = false;
};

FunctionChain::FunctionChain(const Options &options, EventSet named, FaultReport report)
    : _options(options), _named(named), _report(std::move(report)),
      _alarms(options.flows.capacity) {}

void FunctionChain::handle(const Event &event, Control &control) {
    if (event.kind == EventKind::timer && !event.filtered)
        return on_timer(event, control);
    _slots_seen = std::max(_slots_seen, event.slot + 1);
    FunctionControl own(control, event, event.time);
    for (const auto &instance : _instances) {
        const EventSet events = instance->function().type.events;
        if (event.filtered || (events.empty() ? _named : events).meets({event.kind, event.hook}))
            own.call(*instance);
    }
    if (own.timers_changed())
        set_alarm(event.slot, event.time, control);
}

void FunctionChain::on_timer(const Event &event, Control &control) {
    // Timestamps may have run backwards since, but the engine's clock has not.
    const Time now = std::max(event.time, _alarms[event.slot]);
    FunctionControl own(control, event, now);
    for (const auto &instance : _instances) {
        if (const Time deadline = instance->deadline(event.slot); deadline == 0 || deadline > now)
            continue;
        instance->set_deadline(event.slot, 0);
        own.call(*instance);
    }
    set_alarm(event.slot, now, control);
}

void FunctionChain::set_alarm(uint32_t slot, Time now, Control &control) {
    Time earliest = 0;
    for (const auto &instance : _instances)
        if (const Time deadline = instance->deadline(slot); deadline != 0)
            earliest = earliest == 0 ? deadline : std::min(earliest, deadline);
    _alarms[slot] = earliest;
    if (earliest == 0)
        control.cancel_timer();
    else
        control.set_timer(earliest - now);
}

void FunctionChain::forget(uint32_t slot) {
    for (const auto &instance : _instances)
        instance->forget(slot);
}

void FunctionChain::flush() {
    for (const auto &instance : _instances)
        instance->flush();
}

void FunctionChain::describe(uint32_t slot, Fields &fields) const {
    fields.text(own_field, _names);
    for (const auto &instance : _instances) {
        PrefixedFields prefixed(instance->function().name, fields);
        instance->describe(slot, prefixed);
    }
}

std::shared_ptr<FunctionInstance> FunctionChain::instance_named(const std::string &name) const {
    for (const auto &instance : _instances)
        if (instance->function().name == name)
            return instance;
    return nullptr;
}

FunctionChain::Instances FunctionChain::prepare(const Functions &functions) const {
    const SmallPages small_pages;
    Instances next;
    for (const auto &function : functions) {
        auto instance = instance_named(function->name);
        if (!instance || &instance->function() != function.get())
            instance = std::make_shared<FunctionInstance>(function, _options, _report);
        next.push_back(std::move(instance));
    }
    return next;
}

FunctionChain::Instances FunctionChain::install(Instances next) {
    _names.clear();
    for (const auto &instance : next) {
        const std::string &name = instance->function().name;
        if (const auto old = instance_named(name); old && old != instance)
            instance->succeed(*old);
        if (instance->is_inheriting())
            _slots_unmoved = _slots_seen;
        _names.append(_names.empty() ? "" : " ").append(name);
    }
    Instances gone = std::exchange(_instances, std::move(next));
    for (const auto &instance : _instances)
        gone.erase(std::remove(gone.begin(), gone.end(), instance), gone.end());
    return gone;
}

bool FunctionChain::hand_over() {
    for (uint32_t left = std::min(slots_per_step, _slots_unmoved); left != 0; --left) {
        --_slots_unmoved;
        for (const auto &instance : _instances)
            instance->inherit(_slots_unmoved);
    }
    if (_slots_unmoved != 0)
        return false;
    for (const auto &instance : _instances)
        instance->release_predecessor();
    return true;
}

} // namespace weir::apps
