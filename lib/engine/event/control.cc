#include "engine/event/dispatcher.hh"

namespace weir::engine {

void Dispatcher::drop_packet() {
    if (may_drop())
        (_context ? _context->drop : _drop_orphan) = true;
}

void Dispatcher::block_flow() {
    if (!_context)
        drop_packet();
    // When a flow ends, nothing is left to block, and logs must not say otherwise.
    else if (!_context->ending || _context->can_block)
        _context->drop = _context->flow.blocked = true;
}

void Dispatcher::report_uninspected(Anomaly anomaly) {
    if (_is_inline)
        block_flow();
    report(anomaly);
}

void Dispatcher::reset_flow() {
    block_flow();
    if (!in_tracked_flow() || _context->flow.reset)
        return;
    _context->flow.reset = true;
    if (!_parts.tx_queue.reset(*_context))
        report(Anomaly::cannot_send);
}

// The flow is ended by an alarm that is due at once, so that it outlasts the current packet.
void Dispatcher::end_flow() {
    if (_context && !_context->ending)
        _parts.alarms.set({_context->slot, {Alarms::Purpose::end, 0}}, _parts.clock);
}

void Dispatcher::ignore_flow() {
    if (_context && !_context->flow.ignored)
        _ignore_asked = _must_follow_up = true;
}

void Dispatcher::ignore_side(Direction direction) {
    if (!_context)
        return;
    _context->flow.ignored_sides |= 1 << direction;
    StreamOptions options = stream_options(direction);
    options.reassemble = false;
    set_stream_options(direction, options);
}

void Dispatcher::paint_flow(uint8_t color) {
    if (_context) {
        _context->flow.painted = true;
        _context->flow.paint = color;
    }
}

void Dispatcher::mark_alerted() {
    if (_context)
        _context->flow.alerted = true;
}

void Dispatcher::mark_action(FlowAction action) {
    if (_context)
        _context->flow.action = action;
}

bool Dispatcher::dropping() const {
    return _context ? _context->drop || _context->flow.blocked : _drop_orphan;
}

Chunk Dispatcher::peek(Direction direction, uint64_t offset) const {
    if (!has_streams())
        return {};
    const Stream stream = stream_of(*_context, direction);
    Chunk chunk = _parts.histories.peek(stream.name, offset);
    if (chunk.bytes.empty())
        chunk = _parts.reassembler.peek(stream, offset);
    if (!chunk.bytes.empty())
        chunk.gap = chunk.offset - offset;
    return chunk;
}

StreamOptions Dispatcher::stream_options(Direction direction) const {
    return has_streams() ? _parts.reassembler.options_of(stream_of(*_context, direction))
                         : StreamOptions{};
}

void Dispatcher::set_stream_options(Direction direction, const StreamOptions &options) {
    if (has_streams())
        _parts.reassembler.tune(stream_of(*_context, direction), options);
}

bool Dispatcher::edit(Anchor anchor, size_t offset, Bytes bytes) {
    // A generated layer's packet cannot be edited, since the layer holds views of its bytes.
    return _context && _context->packet && !_context->flow.generated && may_drop() &&
           _parts.tx_queue.edit(*_context, anchor, offset, bytes);
}

void Dispatcher::send(const Frame &frame) {
    if (!_parts.tx_queue.send(_context, _cause->time, frame))
        report(Anomaly::cannot_send);
}

void Dispatcher::send_segment(const Outgoing &segment) {
    if (in_tracked_flow() && !_parts.tx_queue.send(*_context, segment))
        report(Anomaly::cannot_send);
}

std::string_view Dispatcher::app_proto() const {
    return _context ? label_of(_context->flow, _context->slot) : std::string_view();
}

std::string_view Dispatcher::former_app_proto() const {
    return _context ? former_label_of(_context->flow, _context->slot) : std::string_view();
}

void Dispatcher::set_app_proto(std::string_view name) {
    if (_context)
        label(_context->flow, _context->slot, name);
}

void Dispatcher::label(FlowRecord &flow, Slot slot, std::string_view app_proto) {
    if (!app_proto.empty())
        _labels.set(slot, app_proto, flow.labelled);
    flow.labelled = !app_proto.empty();
}

void Dispatcher::label_as(FlowRecord &flow, Slot slot, std::string_view present,
                          std::string_view former) {
    if (present.empty() || present == label_of(flow, slot))
        return;
    if (!former.empty())
        label(flow, slot, former);
    label(flow, slot, present);
}

} // namespace weir::engine
