// HTTP/2 in the application layer.
#include "base/ascii.hh"
#include "base/lru_pool.hh"
#include "proto/http2/session.hh"
#include "proto/preamble.hh"

namespace weir::proto {
namespace {

struct SharedHttp2 {
    explicit SharedHttp2(ParserBudget &budget)
        : tools{budget.limits, budget.counters},
          sessions(budget.limits.memory, budget.counters.evictions) {}

    HttpBodyTools tools;
    LruPool<Http2Session> sessions;
    Http2HeadWriter writer;
    Http2Detail described; ///< what `summary` last returned
};

/// Who sends a header block that begins with this byte, if that is a pseudo-header of HPACK's static
/// table.
std::optional<Direction> sender_of_block(uint8_t first) {
    constexpr unsigned last_of_requests = 7;
    constexpr unsigned last_of_responses = 14;
    const unsigned index = first & (first >= 0x80 ? 0x7F : first >= 0x40 ? 0x3F : 0x2F);
    if (index == 0 || index > last_of_responses)
        return std::nullopt;
    return index <= last_of_requests ? to_server : to_client;
}

/// The client's preface confirms the protocol, and so does a server's first SETTINGS frame if it has
/// any. In midstream, a HEADERS frame does if it begins with a pseudo-header. No state is kept before
/// that but the position in the frames.
class Http2Connection final : public Parser {
  public:
    explicit Http2Connection(ParserContext &context)
        : _shared(context.budget().shared<SharedHttp2>()) {
        start(to_server, context.is_midstream());
        start(to_client, context.is_midstream());
    }
    ~Http2Connection() override { _shared.sessions.destroy(_session); }

    void data(Direction direction, const Chunk &chunk, ParserContext &context) override {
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
    void tunnel_begins(Direction direction) override {
        if (_session && _sides[direction].has_begun)
            return;
        _preamble.start_again(direction);
        start(direction, false);
    }
    void close(Direction direction, const Chunk &end, ParserContext &context) override {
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
    void end(ParserContext &context) override {
        _context = &context;
        _orphans.abandon(context);
        if (!_shared.sessions.find(_session))
            return;
        Http2Call now = call();
        session().close(to_server, now);
        session().close(to_client, now);
        session().streams.end_all(now);
    }

    const Transaction *summary() const override {
        const auto exchange = latest(to_server);
        return exchange ? &(_shared.described = Http2Detail(exchange, to_client)) : nullptr;
    }
    Transaction *current_transaction(Direction direction, Arena &arena) const override {
        const auto exchange = latest(sender_in(direction));
        return exchange ? &arena.make<Http2Detail>(exchange, sender_in(direction)) : nullptr;
    }

  private:
    using Found = Http2FrameReader::Found;
    using Start = Http2FrameReader::Start;

    struct Side {
        Http2FrameReader frames;
        uint64_t offset = 0; ///< just past the bytes that have been read
        /// Before the protocol is confirmed: the first bytes of the present frame's content.
        std::array<char, Http2Frame::priority_size + 1> opening{};
        uint8_t opening_size = 0;
        uint8_t frame_count = 0;    ///< before the protocol is confirmed
        bool has_begun = false;     ///< it has had the preface or a frame
        bool is_whole = false;      ///< no frame can have been missed
        bool is_in_session = false; ///< the session knows of the present frame
    };

    void start(Direction direction, bool is_midstream) {
        Side &side = _sides[direction];
        side = {{}, side.offset};
        side.is_whole = !is_midstream;
        side.frames.start(is_midstream             ? Start::either
                          : direction == to_server ? Start::preface
                                                   : Start::settings);
    }

    void read(Direction direction, std::string_view input, uint64_t input_end) {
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

    /// Looks for a sign of the protocol.
    void examine(Direction direction, Found found) {
        constexpr unsigned most_frames = 200;
        Side &side = _sides[direction];
        if (found == Found::preface) {
            confirm(direction);
            handle(direction, found);
        } else if (found == Found::header && side.frame_count++ < most_frames) {
            side.opening_size = 0;
        } else if (found == Found::content) {
            examine_content(direction);
        } else if (found == Found::end) {
            side.is_whole &= side.frames.frame().length == 0;
        } else {
            side.frames.stop();
        }
    }

    void examine_content(Direction direction) {
        Side &side = _sides[direction];
        const Http2Frame &frame = side.frames.frame();
        const bool is_first_settings = frame.type == Http2Frame::settings && side.frame_count == 1;
        const size_t needed = is_first_settings                   ? 2
                              : frame.type == Http2Frame::headers ? frame.block_offset() + 1
                                                                  : 0;
        std::string_view content = side.frames.content();
        if (side.opening_size >= needed)
            return;
        for (const char byte : ascii::take(content, needed - side.opening_size))
            side.opening[side.opening_size++] = byte;
        if (side.opening_size < needed)
            return;
        constexpr unsigned highest_setting = 9;
        const std::string_view opening(side.opening.data(), needed);
        const uint8_t last = opening.back();
        const bool is_setting = opening.front() == '\0' && last != 0 && last <= highest_setting;
        const std::optional<Direction> sender = !is_first_settings ? sender_of_block(last)
                                                : is_setting       ? std::optional(to_client)
                                                                   : std::nullopt;
        if (!sender)
            return;
        confirm(*sender == to_server ? direction : opposite(direction));
        handle(direction, Found::header);
        Http2Call now = call();
        session().add_content(*sender, frame, 0, opening, now);
        session().add_content(*sender, frame, 0, content, now);
    }

    void confirm(Direction client) {
        _client = client;
        _context->confirm();
        begin_session();
        for (const Direction direction : {to_server, to_client})
            if (Side &side = _sides[direction]; side.frames.is_stopped() && !side.is_whole)
                side.frames.start(Start::search);
        const auto *earlier =
            static_cast<const HttpDetail *>(_context->upgraded_transaction(client));
        if (!earlier || !earlier->request ||
            !ascii::contains(earlier->request->header("upgrade"), "h2c") ||
            (earlier->response && earlier->response->status != 101))
            return;
        Http2Call now = call();
        session().streams.add_upgrade_request(*earlier->request, now);
    }

    void begin_session() {
        Http2Session &fresh = _shared.sessions.acquire(_session);
        fresh.streams = Http2Streams(_transaction_count);
        fresh.orphans = &_orphans;
    }

    void handle(Direction direction, Found found) {
        Side &side = _sides[direction];
        const Direction sender = sender_in(direction);
        Http2Call now = call();
        if (found == Found::preface || found == Found::header) {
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
            // A server may answer with HTTP/2 whatever it is sent, so this is no error.
            side.is_whole = false;
            side.frames.start(Start::search);
        } else if (found == Found::bad_padding) {
            now.report_malformed();
        }
    }

    void skip(Direction direction, uint64_t count) {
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

    void recover_from_eviction() {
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

    void weigh() {
        if (!_session)
            return;
        _transaction_count = session().streams.count();
        _shared.sessions.touch(_session, [](const Http2Session &evicted) {
            evicted.streams.list_outputs(*evicted.orphans);
        });
    }

    /// The first bytes of a preamble are no preface either, so this waits until they are ruled out.
    /// In midstream, the other direction may yet begin with a frame.
    bool is_other_protocol(Direction direction) const {
        const auto has_failed = [&](Direction each) {
            return _sides[each].frames.is_stopped() && _preamble.finished(each);
        };
        return has_failed(direction) &&
               (_sides[direction].is_whole || _context->offset(opposite(direction)) != 0);
    }

    std::shared_ptr<const Http2Exchange> latest(Direction sender) const {
        const Http2Session *known = _shared.sessions.find(_session);
        return known ? known->streams.latest(sender) : nullptr;
    }
    Direction sender_in(Direction direction) const {
        return direction == _client ? to_server : to_client;
    }
    Http2Session &session() { return *_shared.sessions.find(_session); }
    Http2Call call() {
        return {*_context,
                _shared.tools,
                _shared.writer,
                _client,
                {_sides[_client].offset, _sides[opposite(_client)].offset},
                _decompressed};
    }

    SharedHttp2 &_shared;
    ParserContext *_context = nullptr; ///< of the present call
    std::array<Side, 2> _sides;
    std::array<uint64_t, 2> _decompressed{};
    Http2OpenOutputs _orphans; ///< what an evicted session has left open
    Preamble _preamble{};
    PoolHandle _session{}; ///< zero until the protocol is confirmed
    uint32_t _transaction_count = 0;
    Direction _client = to_server; ///< in which the client sends
};

Probe probe_http2(const Opening &opening) {
    const std::string_view text = opening.bytes.text().substr(0, Http2Frame::preface.size());
    const bool is_midstream = opening.kind == Opening::midstream;
    const bool may_be_preface = (is_midstream || opening.direction == to_server) &&
                                text == Http2Frame::preface.substr(0, text.size());
    const bool may_be_frame = (is_midstream || opening.direction == to_client) && text[0] == '\0';
    return may_be_preface || may_be_frame || Preamble::may_begin(opening) ? Probe::yes : Probe::no;
}

} // namespace

const Protocol &http2_protocol() {
    static const Protocol http2 = [] {
        Protocol made{http2_schema(), probe_http2, parser_type<Http2Connection>()};
        made.carries_files = true;
        made.upgrades_from = &http_protocol();
        return made;
    }();
    return http2;
}

} // namespace weir::proto
