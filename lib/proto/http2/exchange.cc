#include "proto/http2/exchange.hh"

namespace weir::proto {

void Http2Numbers::add(uint32_t value) {
    if (_values.size() >= most_kept) {
        _values.resize(most_kept + 2, value);
        _values[most_kept] = std::min(_values[most_kept], value);
        _values.back() = std::max(_values.back(), value);
    } else if (std::find(_values.begin(), _values.end(), value) == _values.end()) {
        _values.push_back(value);
    }
}

void Http2Side::add_control_frame(const Http2Frame &frame, Bytes content) {
    if (frame.type == Http2Frame::priority && content.size >= Http2Frame::priority_size)
        priorities.add(content[4]);
    else if (frame.type == Http2Frame::rst_stream && content.size >= 4)
        error_codes.add(content.be32(0));
    else if (frame.type == Http2Frame::goaway && content.size >= 8)
        error_codes.add(content.be32(4));
    else if (frame.type == Http2Frame::window_update && content.size >= 4)
        windows.add(Http2Frame::be31(content, 0));
    if (frame.type != Http2Frame::settings || frame.stream != 0)
        return;
    for (; content.size >= Http2Frame::setting_size;
         content = content.after(Http2Frame::setting_size))
        settings.push_back({content.be16(0), content.be32(2)});
}

size_t Http2Side::footprint() const {
    size_t size = settings.capacity() * sizeof(Http2Setting);
    for (const Http2Numbers *numbers : {&error_codes, &priorities, &windows, &table_sizes})
        size += numbers->values().capacity() * sizeof(uint32_t);
    for (const auto &block : blocks)
        size += sizeof(Http2Block) + block->message.footprint();
    return size;
}

bool Http2Exchange::is_worth_logging() const {
    return std::any_of(sides.begin(), sides.end(), [](const Http2Side &side) {
        return !side.blocks.empty() || !side.settings.empty() ||
               !side.error_codes.values().empty() || !side.priorities.values().empty();
    });
}

} // namespace weir::proto
