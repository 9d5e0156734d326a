// Cuts TCP streams into messages, and has each inspected as it arrives.
#pragma once

#include "proto/http/parser.hh"
#include "detect/rules/message.hh"

namespace weir::detect::rules {

/// One for each engine.
class StreamInspector {
  public:
    /// How long a message that is not known to be over may keep a match waiting.
    static constexpr Time patience = 5 * second;
    /// How much of a turn that stops in mid-line is kept for the next.
    static constexpr size_t carry = 1 << 10;

    StreamInspector(Detector &detector, const Options &options, const RuleLimits &limits,
                    RuleCounters &counters, proto::ParserCounters &parser_counters);

    /// Takes `data`, `close`, `timer` and `end`.
    void handle(const Event &event, Control &control);
    /// A pass rule has matched a segment, which silences the message that it is a part of.
    void pass(uint32_t slot, Direction direction) { _flows[slot].passed[direction] = true; }
    void forget(uint32_t slot);
    SlotArray flows() const { return _flows.array(); }
    void expect_data(uint32_t slot, Direction direction) const {
        _messages.prefetch(_flows[slot].messages[direction]);
    }

  private:
    class Side;
    struct FlowState {
        proto::HttpFlow http;
        std::array<Ticket, 2> messages;
        std::array<bool, 2> passed;
        std::array<bool, 2> open; ///< whether the message was, which its eviction must not hide
    };

    Detector &_detector;
    proto::HttpParser _parser;
    Shelf<Message> _messages;
    PerFlow<FlowState> _flows;
    std::array<Views, Readings::count> _views;
    std::vector<uint8_t> _attachment;
    RuleCounters &_counters;
};

} // namespace weir::detect::rules
