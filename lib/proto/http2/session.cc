#include "proto/http2/session.hh"

#include "base/ascii.hh"

namespace weir::proto {
namespace {

void report_over_limit(uint64_t &counter, Http2Call &call) {
    ++counter;
    call.context.report_uninspected(Anomaly::message_limit);
}

} // namespace

/// Takes the headers of one block, within the limits on its size and on all decompression.
class Http2Session::BlockReader final : public HpackDecoder::Output {
  public:
    BlockReader(Direction sender, Http2Streams::Headers &headers, Http2Call &call)
        : _headers(headers), _call(call), _sender(sender) {}

  private:
    bool on_header(std::string_view name, std::string_view value) override {
        const ParserLimits &limits = _call.tools.limits;
        const size_t size = name.size() + value.size();
        if (_call.writer.size() + size > limits.head_size) {
            report_over_limit(_call.tools.counters.oversized, _call);
            return false;
        }
        if (admit_decompressed(size, _call.offsets[_sender], _call.decompressed[_sender], limits) <
            size) {
            report_over_limit(_call.tools.counters.inflate_limited, _call);
            return false;
        }
        _call.writer.add(name, value);
        return true;
    }
    void on_table_size(uint64_t size) override {
        _headers.table_sizes.add(std::min<uint64_t>(size, UINT32_MAX));
    }

    Http2Streams::Headers &_headers;
    Http2Call &_call;
    Direction _sender;
};

void Http2Session::begin_frame(Direction sender, const Http2Frame &frame, Http2Call &call) {
    Side &side = _sides[sender];
    const bool is_continuation = frame.type == Http2Frame::continuation;
    if (side.block && is_continuation && frame.stream == side.block->stream) {
        side.is_continued = true;
        return;
    }
    // Receivers must close the connection if a header block is interrupted, or has no start.
    if (side.block || (is_continuation && !side.hpack.has_lost_entries()))
        call.report_unreadable();
    else if (!frame.is_valid())
        call.report_malformed();
    end_block(sender, call);
    side.content.clear();
    side.is_continued = side.is_cut = false;
    if (is_continuation)
        side.hpack.forget_table();
    else if (frame.carries_headers())
        side.block = frame;
}

void Http2Session::add_content(Direction sender, const Http2Frame &frame, uint64_t lost,
                               std::string_view bytes, Http2Call &call) {
    if (frame.type == Http2Frame::data)
        return streams.add_data(sender, frame.stream, lost, bytes, call);
    Side &side = _sides[sender];
    side.is_cut |= lost != 0;
    if (side.is_cut)
        return;
    const size_t limit =
        side.block ? call.tools.limits.head_size : most_settings * Http2Frame::setting_size;
    side.content += ascii::take(bytes, limit - side.content.size());
    side.is_cut = !bytes.empty();
    if (side.is_cut && (side.block || frame.type == Http2Frame::settings))
        report_over_limit(call.tools.counters.oversized, call);
}

void Http2Session::end_frame(Direction sender, const Http2Frame &frame, Http2Call &call) {
    const bool acknowledges_settings = frame.type == Http2Frame::settings && frame.length == 0;
    if (frame.type == Http2Frame::data)
        streams.end_data_frame(sender, frame, call);
    else if (frame.carries_headers() && frame.has(Http2Frame::end_headers))
        end_block(sender, call);
    else if (!frame.carries_headers() && !acknowledges_settings)
        streams.add_control_frame(sender, frame, ascii::bytes_of(_sides[sender].content), call);
}

void Http2Session::end_block(Direction sender, Http2Call &call) {
    Side &side = _sides[sender];
    if (!side.block)
        return;
    Http2Streams::Headers headers{*std::exchange(side.block, std::nullopt), side.is_continued};
    Http2Frame &frame = headers.frame;
    const std::string content = std::exchange(side.content, {});
    const Bytes prefix = ascii::bytes_of(content).first(frame.block_offset());
    if (prefix.size < frame.block_offset()) {
        if (!side.is_cut)
            call.report_unreadable();
        return side.hpack.forget_table();
    }
    if (frame.type == Http2Frame::push_promise)
        frame.stream = Http2Frame::be31(prefix, 0);
    else if (!prefix.empty())
        headers.priority = prefix[4];

    const bool had_lost_entries = side.hpack.has_lost_entries();
    BlockReader reader(sender, headers, call);
    const HpackDecoder::Result result =
        side.hpack.decode(std::string_view(content).substr(prefix.size), reader);
    if (side.is_cut)
        side.hpack.forget_table();
    else if (result == HpackDecoder::Result::corrupt ||
             (result == HpackDecoder::Result::unknown_entry && !had_lost_entries))
        call.report_unreadable();
    headers.is_truncated = side.is_cut || result != HpackDecoder::Result::whole;
    streams.add_headers(sender, headers, call);
}

void Http2Session::lose_frames(Direction sender, Http2Call &call) {
    _sides[sender].is_cut = true;
    end_block(sender, call);
    _sides[sender].hpack.forget_table();
    streams.cut_bodies(sender, Http2Body::End::in_gap, call);
}

void Http2Session::close(Direction sender, Http2Call &call) {
    _sides[sender].is_cut = true;
    end_block(sender, call);
    streams.cut_bodies(sender, Http2Body::End::cut, call);
}

size_t Http2Session::footprint() const {
    size_t size = streams.footprint();
    for (const Side &side : _sides)
        size += side.hpack.footprint() + side.content.capacity();
    return size;
}

} // namespace weir::proto
