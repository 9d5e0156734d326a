#include "engine/layers/message_buffer.hh"

namespace weir::engine::layers {

MessageBuffer *MessageBuffers::append(Place place, const Span &more) {
    if (_memory + more.bytes.size > _memory_limit)
        return nullptr;
    const auto [entry, is_new] = _message_buffers.try_emplace(place);
    MessageBuffer &buffer = entry->second;
    _memory += is_new ? buffer.memory() : 0;
    if (buffer.length + more.length > max_message)
        return nullptr;
    _memory -= buffer.memory();
    buffer.append(more);
    _memory += buffer.memory();
    return &buffer;
}

MessageBuffer MessageBuffers::take(Place place) {
    auto node = _message_buffers.extract(place);
    if (!node)
        return {};
    _memory -= node.mapped().memory();
    return std::move(node.mapped());
}

void MessageBuffers::mark_cut(StreamName stream) {
    const auto [entry, is_new] = _message_buffers.try_emplace({stream, in_order});
    _memory += is_new ? entry->second.memory() : 0;
    ++entry->second.length;
}

void MessageBuffers::erase(StreamName stream) {
    auto next = _message_buffers.lower_bound({stream, 0});
    while (next != _message_buffers.end() && next->first.first == stream)
        take((next++)->first);
}

} // namespace weir::engine::layers
