#include "detect/rules/stream_inspector.hh"

#include "detect/rules/stream_side.hh"

namespace weir::detect::rules {

constexpr unsigned message_memory_percent = 40;

StreamInspector::StreamInspector(Detector &detector, const LayerClient &client,
                                 const Options &options, const RuleLimits &limits,
                                 RuleCounters &counters)
    : _detector(detector), _client(client), _http(*find_protocol("http")), _head_fields(_http),
      _messages(options.memory_limit(limits.memory, message_memory_percent), counters.evictions),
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

void StreamInspector::forget(uint32_t slot) {
    FlowState &state = _flows[slot];
    for (PoolHandle &handle : state.messages)
        _messages.release(handle);
    state.passed = {};
}

} // namespace weir::detect::rules
