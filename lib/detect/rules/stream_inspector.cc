#include "detect/rules/stream_inspector.hh"

#include "detect/rules/keywords/protocol_keywords.hh"
#include "detect/rules/stream_side.hh"

namespace weir::detect::rules {

constexpr unsigned message_memory_percent = 40;

StreamInspector::StreamInspector(Detector &detector, const LayerClient &client,
                                 const Options &options, const RuleLimits &limits,
                                 RuleCounters &counters)
    : _detector(detector), _client(client), _http_number(__builtin_ctz(protocols_named("http1"))),
      _http(*protocols()[_http_number]), _http2(protocols_named("http2")),
      _messages(options.memory_limit(limits.memory, message_memory_percent), counters.evictions),
      _bodies(detector, options.memory_limit(limits.memory, message_memory_percent) / 2,
              counters.evictions,
              [this](const MatchContext &context) { return decide_leading(context); }),
      _flows(options.flows.capacity), _counters(counters), _parsing(std::make_unique<Parsing>()) {}

StreamInspector::~StreamInspector() = default;

StreamListener *StreamInspector::before_parsing(const Event &event, Control &control) {
    if (const Direction other = opposite(event.direction); _flows[event.slot].messages[other]) {
        Side side(*this, event, control, other);
        if (event.kind == EventKind::data)
            side.on_direction_change();
        else
            side.flush_flowbits();
    }
    _parsing->parts.clear();
    _parsing->part_bytes.clear();
    Side &side = _parsing->side.emplace(*this, event, control, event.direction);
    return side.before_parsing() ? &side : nullptr;
}

void StreamInspector::on_timer(const Event &event, Control &control) {
    for (const Direction direction : {to_server, to_client})
        if (_flows[event.slot].messages[direction])
            Side(*this, event, control, direction).on_timeout();
}

View StreamInspector::turn_so_far(const Event &event, Direction direction,
                                  std::vector<uint8_t> &scratch) const {
    const bool is_sending = direction == event.direction && _parsing->side;
    const Chunk rest = is_sending ? _parsing->side->rest() : Chunk();
    const Message *message = _messages.find(_flows[event.slot].messages[direction]);
    if (!message || !message->open)
        return {rest.bytes, rest.offset};
    View view = message->wire.view(message->origin, Edge::closed);
    if (!rest.bytes.empty()) {
        scratch.assign(view.bytes.begin(), view.bytes.end());
        scratch.insert(scratch.end(), rest.bytes.begin(), rest.bytes.end());
        view.bytes = {scratch.data(), scratch.size()};
    }
    return view;
}

bool StreamInspector::decide_leading(const MatchContext &context) {
    const Event &event = context.event;
    if (context.packet || context.direction != event.direction || !_parsing->side)
        return false;
    return _parsing->side->decide_leading(context.parser);
}

void StreamInspector::forget(uint32_t slot) {
    _bodies.forget(slot);
    FlowState &state = _flows[slot];
    for (PoolHandle &handle : state.messages)
        _messages.release(handle);
    state.passed = {};
}

} // namespace weir::detect::rules
