// Cuts TCP streams into messages, and has each inspected as it arrives.
#pragma once

#include "detect/rules/body_inspector.hh"
#include "proto/layer_client.hh"

namespace weir::detect::rules {

/// One for each engine. The application layer calls it with each chunk, and tells it where the HTTP
/// messages and the parts of mail lie.
class StreamInspector {
  public:
    /// How many bytes are kept from a turn that ends in mid-line, for a match that continues in the
    /// next turn.
    static constexpr size_t carry = 1 << 10;

    StreamInspector(Detector &detector, const LayerClient &client, const Options &options,
                    const RuleLimits &limits, RuleCounters &counters);
    ~StreamInspector();

    /// See `LayerClient::before_parsing`.
    StreamListener *before_parsing(const Event &event, Control &control);
    void on_timer(const Event &event, Control &control);
    /// During the parsing of an event: what one end has sent of its present turn, as far as it is
    /// still in the window. `scratch` holds it if it is in two pieces.
    View turn_so_far(const Event &event, Direction direction, std::vector<uint8_t> &scratch) const;
    /// Call it before rules are evaluated on something that a parser has found. It carries out the
    /// sender's rules that pass or change bits, which would else wait for the end of the segment.
    /// Returns whether a pass rule has silenced the sender's message.
    bool decide_leading(const MatchContext &context);
    BodyInspector &bodies() { return _bodies; }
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

    const RuleGroup &group_for(const Event &event, Direction direction) const {
        return _detector.index().group(RuleIndex::Traffic::tcp_stream, direction,
                                       event.flow->destination_port(to_server));
    }

    Detector &_detector;
    const LayerClient &_client;
    const uint8_t _http_number; ///< the protocol's place in the registry
    const Protocol &_http;
    const ProtocolSet _http2;
    LruPool<Message> _messages;
    BodyInspector _bodies;
    PerFlow<FlowState> _flows;
    std::array<Views, Interpretations::count> _views;
    RuleCounters &_counters;
    std::unique_ptr<Parsing> _parsing;
};

} // namespace weir::detect::rules
