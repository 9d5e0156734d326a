// Cuts TCP streams into messages, and has each inspected as it arrives.
#pragma once

#include "base/lru_pool.hh"
#include "detect/rules/message.hh"
#include "proto/layer_client.hh"

namespace weir::detect::rules {

/// One for each engine. The application layer calls it with each chunk, and tells it where the HTTP
/// messages and the parts of mail lie.
class StreamInspector {
  public:
    /// How long a message that is not known to be over may keep a match waiting.
    static constexpr Time idle_timeout = 5 * second;
    /// How many bytes are kept from a turn that ends in mid-line, for a match that continues in the
    /// next turn.
    static constexpr size_t carry = 1 << 10;

    StreamInspector(Detector &detector, const LayerClient &client, const Options &options,
                    const RuleLimits &limits, RuleCounters &counters);
    ~StreamInspector();

    /// See `LayerClient::before_parsing`.
    StreamListener *before_parsing(const Event &event, Control &control);
    void on_timer(const Event &event, Control &control);
    /// A pass rule has matched a segment, which silences the message that it is a part of.
    void pass(uint32_t slot, Direction direction) { _flows[slot].passed[direction] = true; }
    void forget(uint32_t slot);
    SlotArray flows() const { return _flows.array(); }
    void expect_data(uint32_t slot, Direction direction) const {
        _messages.prefetch_place(_flows[slot].messages[direction]);
    }
    void expect_parsing(uint32_t slot, Direction direction) const {
        _messages.prefetch(_flows[slot].messages[direction]);
    }

  private:
    class Side;
    struct Parsing;
    struct FlowState {
        std::array<PoolHandle, 2> messages;
        std::array<bool, 2> passed;
        /// Whether each direction's message was open. This is kept here so that it is still known
        /// after the message is evicted.
        std::array<bool, 2> open;
    };

    Detector &_detector;
    const LayerClient &_client;
    const Protocol &_http;
    const HeadFields _head_fields;
    LruPool<Message> _messages;
    PerFlow<FlowState> _flows;
    std::array<Views, Interpretations::count> _views;
    RuleCounters &_counters;
    std::unique_ptr<Parsing> _parsing;
};

} // namespace weir::detect::rules
