#include "proto/http/parser.hh"

#include "proto/segment_order.hh"
#include "proto/http/start_line.hh"
#include "proto/http/stream.hh"

namespace weir::proto {

// An eighth of the memory is for deep pipelines, and the rest for unfinished messages.
HttpParser::HttpParser(const ParserLimits &limits, ParserCounters &counters)
    : _shared(new Shared{{limits, counters},
                         {limits.memory - limits.memory / 8, counters.evictions, limits.pools},
                         {limits.memory / 8, counters.evictions, limits.pools}}) {}

HttpParser::~HttpParser() = default;

void HttpParser::feed(HttpFlow &flow, Direction direction, const Chunk &chunk, HttpHandler &handler,
                      bool midstream, const Event *event) {
    HttpFlow::Side &side = flow._sides[direction];
    if (flow.is_new()) {
        flow._midstream = midstream;
        flow._synchronized = !midstream;
        if (midstream)
            flow._pairing.note_midstream();
    }
    if (flow._midstream && side.offset == 0)
        side.mode = HttpFlow::Mode::resync;
    side.offset = chunk.offset + chunk.bytes.size;
    if (!flow.other_protocol(direction))
        Stream(*_shared, flow, direction, chunk, handler, event).read();
}

// Save the segment's acknowledgment number now, because its TCP header is gone by the time that the
// hole is filled and its bytes are delivered.
void HttpParser::note_segment(HttpFlow &flow, const Event &event) {
    if (flow.other_protocol(event.direction))
        return;
    const TcpEnd &end = event.flow->tcp[event.direction];
    const uint64_t begin = clamped_offset_of(TcpHeader{event.packet->transport}.seq(), end);
    const std::string_view bytes = event.packet->payload.text();
    if (resembles_message(true, bytes) != PrefixMatch::yes &&
        resembles_message(false, bytes) != PrefixMatch::yes)
        return;
    if (const std::optional<uint64_t> acked = acknowledged(event))
        flow._pairing.keep_ack(_shared->backlogs, event.direction, {begin, *acked});
}

void HttpParser::close(HttpFlow &flow, Direction direction, const Chunk &end,
                       HttpHandler &handler) {
    if (flow._sides[direction].reader)
        Stream(*_shared, flow, direction, end, handler, nullptr).close();
}

void HttpParser::prefetch(const HttpFlow &flow, Direction direction) const {
    const HttpFlow::Side &side = flow._sides[direction];
    if (!side.reader)
        return;
    _shared->readers.prefetch_place(side.reader);
    prefetch_lines(side.reader_address, sizeof(HttpReader));
}

HttpParser::OpenMessage HttpParser::open_message(const HttpFlow &flow, Direction direction) const {
    const HttpFlow::Side &side = flow._sides[direction];
    const HttpReader *reader = _shared->readers.find(side.reader);
    if (!reader || reader->head.message().stray)
        return {};
    const HttpMessage &head = reader->head.message();
    if (side.mode > HttpFlow::Mode::resync)
        return {&head, reader->body.size()};
    return {reader->head.accepted() && head.is_request() ? &head : nullptr};
}

void HttpParser::release(HttpFlow &flow) {
    for (HttpFlow::Side &side : flow._sides) {
        if (HttpReader *reader = _shared->readers.find(side.reader))
            reader->body.abandon();
        _shared->readers.release(side.reader);
    }
    flow._pairing.release(_shared->backlogs);
    flow = {};
}

} // namespace weir::proto
