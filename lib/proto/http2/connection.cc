// Passes the frames of a connection on to its session.
#include "proto/http2/connection.hh"

namespace weir::proto {

Http2Connection::Http2Connection(ParserContext &context)
    : _shared(context.budget().shared<SharedHttp2>()) {
    start(to_server, context.is_midstream());
    start(to_client, context.is_midstream());
}

void Http2Connection::data(Direction direction, const Chunk &chunk, ParserContext &context) {
    _context = &context;
    if (_session && !_shared.sessions.find(_session))
        recover_from_eviction();
    _sides[direction].offset = chunk.offset;
    if (chunk.gap != 0)
        skip(direction, chunk.gap);
    std::string_view input = chunk.bytes.text();
    if (const size_t skipped = _preamble.skip(direction, input)) {
        input.remove_prefix(skipped);
        start(direction, false);
    }
    read(direction, input, chunk.offset + chunk.bytes.size);
    if (!_session && is_other_protocol(direction))
        context.finish();
    weigh();
}

void Http2Connection::close(Direction direction, const Chunk &end, ParserContext &context) {
    _context = &context;
    if (!_shared.sessions.find(_session))
        return;
    if (end.gap != 0)
        skip(direction, end.gap);
    read(direction, {}, end.offset);
    Http2Call now = call();
    session().close(sender_in(direction), now);
    weigh();
}

void Http2Connection::end(ParserContext &context) {
    _context = &context;
    _orphans.abandon(context);
    if (!_shared.sessions.find(_session))
        return;
    Http2Call now = call();
    session().close(to_server, now);
    session().close(to_client, now);
    session().streams.end_all(now);
}

const Transaction *Http2Connection::summary() const {
    const auto exchange = latest(to_server);
    return exchange ? &(_shared.described = Http2Detail(exchange, to_client)) : nullptr;
}

Transaction *Http2Connection::current_transaction(Direction direction, Arena &arena) const {
    const auto exchange = latest(sender_in(direction));
    return exchange ? &arena.make<Http2Detail>(exchange, sender_in(direction)) : nullptr;
}

void Http2Connection::read(Direction direction, std::string_view input, uint64_t input_end) {
    Side &side = _sides[direction];
    for (Found found; (found = side.frames.read(input)) != Found::nothing;) {
        side.offset = input_end - input.size();
        if (_session)
            handle(direction, found);
        else
            examine(direction, found);
    }
    side.offset = input_end;
}

void Http2Connection::begin_session() {
    Http2Session &fresh = _shared.sessions.acquire(_session);
    fresh.streams = Http2Streams(_transaction_count);
    fresh.orphans = &_orphans;
}

void Http2Connection::handle(Direction direction, Found found) {
    Side &side = _sides[direction];
    const Direction sender = sender_in(direction);
    Http2Call now = call();
    if (found == Found::preface ||
        (found == Found::header && side.frames.frame().type <= Http2Frame::continuation)) {
        _preamble.give_up(direction);
        if (!std::exchange(side.has_begun, true) && !side.is_whole && found == Found::header)
            session().lose_frames(sender, now);
    }
    if (found == Found::header) {
        side.is_in_session = true;
        session().begin_frame(sender, side.frames.frame(), now);
    } else if (found == Found::content && side.is_in_session) {
        session().add_content(sender, side.frames.frame(), 0, side.frames.content(), now);
    } else if (found == Found::end && side.is_in_session) {
        session().end_frame(sender, side.frames.frame(), now);
    } else if (found == Found::lost) {
        session().lose_frames(sender, now);
    } else if (found == Found::other) {
        side.is_whole = false; // no error, since a server may answer anything with HTTP/2
    } else if (found == Found::bad_padding) {
        now.report_malformed();
    }
}

void Http2Connection::skip(Direction direction, uint64_t count) {
    Side &side = _sides[direction];
    _preamble.give_up(direction);
    if (!_session) {
        side.is_whole = false;
        return side.frames.start(Start::either);
    }
    const Direction sender = sender_in(direction);
    const bool was_in_frame = side.frames.is_in_frame() && side.is_in_session;
    const Http2FrameReader::Loss loss = side.frames.skip(count);
    Http2Call now = call();
    if (was_in_frame && loss.content != 0)
        session().add_content(sender, side.frames.frame(), loss.content, {}, now);
    if (!loss.has_frames)
        return;
    if (was_in_frame && side.frames.frame().type == Http2Frame::data)
        session().end_frame(sender, side.frames.frame(), now);
    session().lose_frames(sender, now);
    ++_shared.tools.counters.resumed;
}

void Http2Connection::recover_from_eviction() {
    _context->report_uninspected(Anomaly::state_evicted);
    _orphans.abandon(*_context);
    begin_session();
    Http2Call now = call();
    for (const Direction direction : {to_server, to_client}) {
        session().lose_frames(sender_in(direction), now);
        _sides[direction].is_in_session &=
            _sides[direction].frames.frame().type == Http2Frame::data;
    }
}

void Http2Connection::weigh() {
    if (!_session)
        return;
    _transaction_count = session().streams.count();
    _shared.sessions.touch(_session);
}

std::shared_ptr<const Http2Exchange> Http2Connection::latest(Direction sender) const {
    const Http2Session *known = _shared.sessions.find(_session);
    return known ? known->streams.latest(sender) : nullptr;
}

} // namespace weir::proto
