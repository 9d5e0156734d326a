// Shows a subscriber the events of chosen flows only.
#pragma once

#include <optional>

#include "engine/event/bpf_scope.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::output {

struct FlowChoice {
    uint64_t id = 0; ///< a `flow_id`, or 0 for any
    std::optional<BpfScope> scope;

    bool is_every_flow() const { return id == 0 && !scope; }
    /// A scope is tested on a flow's first packet.
    EventSet also_needs() const { return scope ? EventKind::start : EventSet(); }
};

class ChosenFlows final : public Subscriber {
  public:
    /// `inner` gets a filter's events, and the built-in ones in `wanted`.
    ChosenFlows(FlowChoice choice, EventSet wanted, std::unique_ptr<Subscriber> inner,
                const Options &options)
        : _choice(std::move(choice)), _wanted(wanted), _inner(std::move(inner)),
          _answers(options.flows.capacity) {}

    void handle(const Event &event, Control &control) override {
        if (is_chosen(event, control) &&
            (event.filtered || _wanted.meets({event.kind, event.hook})))
            _inner->handle(event, control);
    }
    void forget(uint32_t slot) override {
        _answers[slot] = Answer::none;
        _inner->forget(slot);
    }
    void flush() override { _inner->flush(); }

  private:
    enum class Answer : uint8_t { none, yes, no };

    bool is_chosen(const Event &event, const Control &control) {
        if (!event.flow || (_choice.id != 0 && control.flow_id() != _choice.id))
            return false;
        Answer &answer = _answers[event.slot];
        if (_choice.scope && answer == Answer::none && event.packet)
            answer = (*_choice.scope)(*event.flow, *event.packet) ? Answer::yes : Answer::no;
        return !_choice.scope || answer == Answer::yes;
    }

    FlowChoice _choice;
    EventSet _wanted;
    std::unique_ptr<Subscriber> _inner;
    PerFlow<Answer> _answers;
};

} // namespace weir::output
