#include "protocol/http_parser.hh"

#include "protocol/ascii.hh"
#include "protocol/http_body.hh"
#include "protocol/http_start_line.hh"
#include "protocol/picked_up.hh"

namespace weir {
namespace {

/// How far into a stream to hunt, if its flow has shown no message yet.
constexpr uint64_t hunting_depth = 64 * uint64_t{1024};

struct Reader {
    HttpHeadReader head;
    HttpBodyReader body;
    bool opens_tunnel = false; ///< or, for a request, asks to

    size_t footprint() const { return head.message().footprint() + body.footprint(); }
};

} // namespace

struct HttpParser::Shared {
    HttpBodyTools tools;
    Shelf<Reader> readers;
};

/// One direction of one flow, for the length of a call.
class HttpParser::Stream {
  public:
    Stream(Shared &shared, HttpFlow &flow, Direction direction, const Chunk &chunk,
           HttpHandler &handler)
        : _shared(shared), _counters(shared.tools.counters), _flow(flow),
          _side(flow._sides[direction]), _other(flow._sides[opposite(direction)]),
          _handler(handler), _reader(shared.readers.find(_side.reader)), _input(chunk.bytes.text()),
          _input_end(chunk.offset + chunk.bytes.size), _direction(direction) {
        if (_side.reader && !_reader) {
            _handler.on_anomaly(Anomaly::message_limit);
            move_on(Mode::hunting);
        }
        if (chunk.gap != 0)
            skip(chunk.gap);
    }

    void read() {
        while (!_input.empty() && _side.mode != Mode::foreign) {
            if (_side.mode == Mode::body)
                read_body();
            else
                read_head();
        }
        if (_reader) {
            message().keep();
            _shared.readers.keep(_side.reader);
        }
    }

    void close() {
        if (_side.mode == Mode::body)
            end_message(_reader->body.ends_with_stream(), offset());
        else if (_reader && !cut_head() && _side.mode == Mode::between)
            report(_counters.malformed, Anomaly::bad_message);
        if (_side.mode != Mode::foreign)
            move_on(Mode::between);
    }

  private:
    using Mode = HttpFlow::Mode;
    using Progress = HttpHeadReader::Progress;

    uint64_t offset() const { return _input_end - _input.size(); }
    HttpMessage &message() { return _reader->head.message(); }
    bool sends_requests() const { return (_direction == to_server) != _flow._reversed; }
    bool awaited() const { return !sends_requests() && _side.messages < _other.messages; }
    bool may_lack_head() const { return _flow._simple && awaited(); }
    /// Whether a line that does not begin as a start line is something else, whatever it holds.
    bool must_start_here() const {
        return _side.mode == Mode::fresh || (_side.mode == Mode::between && may_lack_head());
    }

    HttpBodyReader::Sink sink(uint64_t end) { return {_shared.tools, _handler, message(), end}; }

    void report(uint64_t &counter, Anomaly anomaly) {
        ++counter;
        _handler.on_anomaly(anomaly);
    }

    void move_on(Mode mode) {
        _shared.readers.give_back(_side.reader);
        _reader = nullptr;
        _side.mode = mode;
    }

    void skip(uint64_t gap) {
        if (_side.mode == Mode::body) {
            if (!_reader->body.skip(gap, sink(offset() - gap)))
                end_message(false, offset() - gap);
            else if (_reader->body.done())
                end_message(true, offset());
        } else if (!(_reader && cut_head())) {
            // The gap began where a response was due, so that one at least is lost.
            _side.messages += _side.mode != Mode::hunting && awaited();
            move_on(Mode::hunting);
        }
    }

    void read_head() {
        if (!_reader) {
            _input = ascii::trim_front(_input);
            if (_input.empty())
                return;
            _reader = &_shared.readers.take(_side.reader);
            _reader->head.start(_direction, offset());
        }
        HttpHeadReader &head = _reader->head;
        switch (head.read(_input, _shared.tools.limits.head_size)) {
        case Progress::more:
            if (!head.accepted() && hopeless())
                refuse_line();
            break;
        case Progress::start_line:
            if (!accept_line())
                refuse_line();
            else if (head.simple())
                begin_message();
            break;
        case Progress::done:
            begin_message();
            break;
        case Progress::oversized:
            if (cut_head())
                report(_counters.oversized, Anomaly::message_limit);
            else
                refuse_line();
            break;
        }
    }

    bool hunted_enough() { return !_flow._recognised && message().head_end() > hunting_depth; }

    /// Whether to refuse a line before its end. That is done only where the rest cannot matter.
    bool hopeless() {
        if (_side.mode == Mode::hunting)
            return hunted_enough();
        return must_start_here() && !may_start_message(sends_requests(), message().head());
    }

    bool accept_line() {
        if (_side.mode != Mode::hunting && _reader->head.accept(sends_requests()))
            return true;
        if (must_start_here() || hunted_enough())
            return false;
        size_t start = find_start_line(sends_requests(), message().head());
        if (start == std::string_view::npos && _flow._picked_up && !_flow._recognised) {
            start = find_start_line(!sends_requests(), message().head());
            _flow._reversed ^= start != std::string_view::npos;
        }
        if (start == std::string_view::npos || !_reader->head.accept(sends_requests(), start))
            return false;
        if (_side.mode == Mode::between)
            report(_counters.malformed, Anomaly::bad_message);
        _counters.resumed += message().begin != 0;
        // Responses whose requests were lost have taken some numbers.
        if (sends_requests() && _side.messages < _other.messages) {
            _side.messages = _other.messages;
            _flow._heads = _flow._connects = 0;
        }
        return true;
    }

    void refuse_line() {
        if (_side.mode == Mode::hunting)
            return move_on(hunted_enough() ? Mode::foreign : Mode::hunting);
        if (may_lack_head())
            return begin_headless_response();
        if (_side.mode == Mode::between || (_side.messages == 0 && awaited()))
            report(_counters.malformed, Anomaly::bad_message);
        move_on(_side.mode == Mode::fresh ? Mode::foreign : Mode::hunting);
    }

    /// What was taken for a start line is the first of an HTTP/0.9 body.
    void begin_headless_response() {
        const std::string taken(message().head());
        _reader->head.omit();
        begin_message();
        std::string_view input = taken;
        _reader->body.read(input, sink(offset()));
    }

    /// Passes on as much of a head as there is. False if it does not even begin like one.
    bool cut_head() {
        HttpHeadReader &head = _reader->head;
        if (!head.accepted() && (_side.mode == Mode::hunting || !head.accept(sends_requests())))
            return false;
        head.truncate();
        begin_message();
        return true;
    }

    void begin_message() {
        HttpFraming framing = _reader->head.framing();
        if (sends_requests())
            place_request(framing);
        else
            place_response(framing);
        _counters.flows += !_flow._recognised;
        ++_counters.messages;
        _flow._recognised = true;
        if (_other.mode == Mode::foreign && (sends_requests() || !_reader->opens_tunnel))
            _other.mode = Mode::hunting;

        _side.mode = Mode::body;
        _reader->body.start(framing, message());
        _handler.on_head(message());
        if (message().truncated)
            return end_message(false, message().head_end());
        if (framing.malformed)
            report(_counters.malformed, Anomaly::bad_message);
        if (_reader->body.done())
            end_message(true, offset());
    }

    void place_request(HttpFraming &framing) {
        const bool connect = ascii::same(message().method(), "CONNECT");
        message().transaction = _side.messages++;
        _flow._heads = _flow._heads << 1 | ascii::same(message().method(), "HEAD");
        _flow._connects = _flow._connects << 1 | connect;
        _flow._simple = _reader->head.simple();
        if (_side.messages - _other.messages == pipeline_limit + 1)
            report(_counters.pipeline_limited, Anomaly::message_limit);
        _reader->opens_tunnel = connect || framing.upgrade;
        framing.length = framing.length.value_or(0);
        framing.coding = Coding::identity;
    }

    void place_response(HttpFraming &framing) {
        const unsigned status = message().status;
        const uint32_t age = _other.messages - _side.messages - 1;
        // One without a head is all body, whatever was asked.
        const bool is_paired = age < pipeline_limit && !message().head().empty();
        const uint64_t request = is_paired ? uint64_t{1} << age : 0;
        message().transaction = _side.messages;
        _side.messages += !message().is_interim();
        _reader->opens_tunnel = status == 101 || (status / 100 == 2 && (_flow._connects & request));
        if (status / 100 == 1 || status == 204 || status == 304 || (_flow._heads & request) ||
            _reader->opens_tunnel) {
            framing.chunked = false;
            framing.length = 0;
        }
    }

    void read_body() {
        const auto progress = _reader->body.read(_input, sink(_input_end));
        if (progress == HttpBodyReader::Progress::corrupt)
            report(_counters.malformed, Anomaly::bad_message);
        if (progress != HttpBodyReader::Progress::more)
            end_message(progress == HttpBodyReader::Progress::done, offset());
    }

    void end_message(bool complete, uint64_t stream_end) {
        _reader->body.finish(sink(stream_end));
        _handler.on_end(message(), {stream_end, _reader->body.size(), complete});
        if (!complete)
            return move_on(Mode::hunting);
        if (_reader->opens_tunnel && !sends_requests()) {
            _handler.on_tunnel(message());
            if (_other.mode == Mode::between)
                _other.mode = Mode::fresh;
        }
        move_on(_reader->opens_tunnel ? Mode::fresh : Mode::between);
    }

    Shared &_shared;
    ParserCounters &_counters;
    HttpFlow &_flow;
    HttpFlow::Side &_side;
    HttpFlow::Side &_other;
    HttpHandler &_handler;
    Reader *_reader;
    std::string_view _input;
    uint64_t _input_end;
    Direction _direction;
};

HttpParser::HttpParser(const ParserLimits &limits, ParserCounters &counters)
    : _shared(new Shared{{limits, counters}, {limits.memory, counters.evictions}}) {}

HttpParser::~HttpParser() = default;

void HttpParser::handle(HttpFlow &flow, const Event &event, HttpHandler &handler) {
    if (event.kind == EventKind::data)
        feed(flow, event.direction, event.chunk, handler, picked_up(event));
    else if (event.kind == EventKind::close)
        close(flow, event.direction, event.chunk, handler);
}

void HttpParser::feed(HttpFlow &flow, Direction direction, const Chunk &chunk, HttpHandler &handler,
                      bool picked_up) {
    if (flow.foreign(direction))
        return;
    flow._picked_up = picked_up;
    if (picked_up && chunk.offset == 0)
        flow._sides[direction].mode = HttpFlow::Mode::hunting;
    Stream(*_shared, flow, direction, chunk, handler).read();
}

void HttpParser::close(HttpFlow &flow, Direction direction, const Chunk &end,
                       HttpHandler &handler) {
    if (flow._sides[direction].reader)
        Stream(*_shared, flow, direction, end, handler).close();
}

void HttpParser::release(HttpFlow &flow) {
    for (HttpFlow::Side &side : flow._sides)
        _shared->readers.give_back(side.reader);
    flow = {};
}

} // namespace weir
