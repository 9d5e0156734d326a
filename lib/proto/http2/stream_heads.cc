// Makes messages of the header blocks of streams, and raises their events.
#include "base/ascii.hh"
#include "base/base64.hh"
#include "proto/http2/streams.hh"

namespace weir::proto {
namespace {

Direction direction_of(Direction sender, const Http2Call &call) {
    return sender == to_server ? call.client : opposite(call.client);
}

uint32_t message_event(Direction sender) {
    return sender == to_server ? http2_event::request : http2_event::response;
}

/// The `HTTP2-Settings` header has the content of a SETTINGS frame in the base64 of URLs.
std::vector<uint8_t> settings_in(std::string_view header) {
    std::vector<uint8_t> content;
    Base64 base64;
    for (const char byte : header)
        base64.add(byte == '-' ? '+' : byte == '_' ? '/' : byte, content);
    return content;
}

} // namespace

void Http2Streams::add_headers(Direction sender, const Headers &headers, Http2Call &call) {
    const uint32_t id = headers.frame.stream;
    Stream &stream = find_or_begin(id, sender, call);
    _highest[id % 2] = std::max(_highest[id % 2], id);
    const bool is_push = headers.frame.type == Http2Frame::push_promise;
    if (call.writer.is_malformed() || stream.has_ended[sender])
        call.report_malformed();
    // A receiver takes a second block for trailers, but rules must see it if it is a head.
    const bool is_message =
        !is_push && ((!stream.exchange->head(sender) && !stream.bodies[sender]) ||
                     call.writer.has(sender == to_server ? ":method" : ":status"));

    const auto block = std::make_shared<Http2Block>(
        Http2Block{call.writer.finish(is_push || sender == to_server), headers.table_sizes});
    HttpMessage &message = block->message;
    message.direction = direction_of(sender, call);
    message.transaction = stream.exchange->number;
    message.truncated = headers.is_truncated;
    ++call.tools.counters.messages;

    Http2Side &side = stream.change(sender);
    side.frame_types.set(headers.frame.type);
    if (headers.is_continued)
        side.frame_types.set(Http2Frame::continuation);
    if (headers.priority)
        side.priorities.add(*headers.priority);
    for (const uint32_t size : headers.table_sizes.values())
        side.table_sizes.add(size);
    const Direction owner = is_push ? to_server : sender;
    const bool is_head =
        (is_push || (is_message && !message.is_interim())) && !stream.exchange->head(owner);
    keep_block(stream, sender, block, is_head, call);
    if (is_head)
        stream.change(owner).head = block;
    stream.has_ended[to_server] |= is_push;

    const bool is_last = !is_push && headers.frame.has(Http2Frame::end_stream);
    const bool opens_body = is_head && !is_push && !is_last && !stream.bodies[sender];
    if (opens_body)
        stream.bodies[sender] = std::make_unique<Http2Body>(
            block, stream.exchange->sides[to_server].head, call.context);
    if (is_head && !message.is_request() && call.context.files_wanted())
        BodyFiles::note_response(message, stream.exchange->head(to_server), call.context);
    raise_block(stream, sender, block, is_message, call);
    if (is_last)
        end_body(stream, sender, Http2Body::End::complete, call);
    stream.has_ended[sender] |= is_last;
    remove_or_weigh(stream, call);
}

void Http2Streams::keep_block(Stream &stream, Direction sender,
                              const std::shared_ptr<const Http2Block> &block, bool is_head,
                              Http2Call &call) {
    auto &blocks = stream.change(sender).blocks;
    if (is_head || blocks.size() < Http2Side::most_blocks)
        return blocks.push_back(block);
    ++call.tools.counters.oversized;
    call.context.report(Anomaly::message_limit);
}

void Http2Streams::raise_block(Stream &stream, Direction sender,
                               const std::shared_ptr<const Http2Block> &block, bool is_message,
                               Http2Call &call) {
    if (!call.context.wanted(message_event(sender)))
        return;
    Http2Detail &detail = stream.detail(sender, call);
    detail.block = block;
    detail.request = detail.response = nullptr;
    if (!is_message) {
        detail.other_headers = &block->message;
    } else if (!block->message.stray) {
        detail.request = stream.exchange->head(to_server);
        (sender == to_server ? detail.request : detail.response) = &block->message;
    }
    if (const Http2Body *body = stream.bodies[sender].get(); body && body->belongs_to(*block))
        detail.body_stream = body->stream();
    call.context.raise(message_event(sender), detail);
}

void Http2Streams::add_upgrade_request(const HttpMessage &request, Http2Call &call) {
    call.writer.add(":method", request.method());
    call.writer.add(":path", request.raw_uri());
    for (const HeaderIndex::Entry &header : request.index().entries()) {
        const std::string_view name = header.name.in(request.head());
        if (!ascii::same(name, "http2-settings"))
            call.writer.add(ascii::same(name, "host") ? ":authority" : name,
                            header.value.in(request.head()));
    }
    const Http2Frame frame{0, 1, Http2Frame::headers, Http2Frame::end_stream};
    add_headers(to_server, {frame}, call);
    const std::vector<uint8_t> settings = settings_in(request.header("http2-settings"));
    if (!settings.empty())
        add_control_frame(to_server, {0, 0, Http2Frame::settings},
                          {settings.data(), settings.size()}, call);
}

/// Rules read a body with its head, so one whose head was lost gets an event without a message.
void Http2Streams::begin_headless_body(Stream &stream, Direction sender, Http2Call &call) {
    if (stream.has_ended[sender])
        call.report_malformed();
    const auto block =
        std::make_shared<Http2Block>(Http2Block{Http2HeadWriter().finish(sender == to_server), {}});
    block->message.direction = direction_of(sender, call);
    block->message.transaction = stream.exchange->number;
    block->message.stray = true;
    stream.bodies[sender] =
        std::make_unique<Http2Body>(block, stream.exchange->sides[to_server].head, call.context);
    raise_block(stream, sender, block, true, call);
}

} // namespace weir::proto
